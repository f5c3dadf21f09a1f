package textscan

import (
	"bytes"
	"regexp"
)

// A spreadsheet reads an ID that has only decimal digits as a number, and saves it as one
// such as 6.61235E+23. These match what comes before and after the plus.
var (
	mantissa = regexp.MustCompile(`\d[.,]\d+[eE]$`)
	exponent = regexp.MustCompile(`^(?:[2-9]\d|\d{3})`)
)

const mantissaLen, exponentLen = 24, 3

// Numbers counts, in the text that is written to it, the numbers that may once have been IDs.
type Numbers struct {
	count int
	text  []byte // the end of what was written
	next  int    // where in text to go on looking
}

// Write implements [io.Writer]. It never fails.
func (n *Numbers) Write(p []byte) (int, error) {
	n.text = append(n.text, p...)
	for end := len(n.text) - exponentLen; n.next < end; n.next++ {
		i := bytes.IndexByte(n.text[n.next:end], '+')
		if i < 0 {
			n.next = end
			break
		}
		n.next += i
		before, after := n.text[max(n.next-mantissaLen, 0):n.next], n.text[n.next+1:][:exponentLen]
		if len(before) > 0 && before[len(before)-1]|0x20 == 'e' && mantissa.Match(before) && exponent.Match(after) {
			n.count++
		}
	}
	passed := max(n.next-mantissaLen, 0)
	n.text, n.next = n.text[:copy(n.text, n.text[passed:])], n.next-passed
	return len(p), nil
}

// End marks the end of the text, and returns the count.
func (n *Numbers) End() int {
	_, _ = n.Write([]byte("\n"))
	return n.count
}

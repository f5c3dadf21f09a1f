package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"text/tabwriter"
	"time"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid/internal/clock"
)

// printResult writes one result: its String, or a JSON object on one line.
func printResult(w io.Writer, result fmt.Stringer, asJSON bool) error {
	if asJSON {
		return printJSON(w, result)
	}
	_, err := fmt.Fprintln(w, result)
	return err
}

// printTable writes rows as JSON objects or in aligned columns, under the header if there is one.
// A row's String has tabs between its columns.
func printTable[Row fmt.Stringer](w io.Writer, header string, rows []Row, asJSON bool) error {
	out := bufio.NewWriter(w) // its Flush reports a failed write
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if header != "" && !asJSON {
		_, _ = fmt.Fprintln(table, header)
	}
	for _, row := range rows {
		_ = printResult(table, row, asJSON)
	}
	return cmp.Or(table.Flush(), out.Flush())
}

// printJSON writes v as one line of JSON that is safe to show on a terminal.
func printJSON(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err == nil {
		_, err = fmt.Fprintln(w, escapeUnprintable(string(data)))
	}
	return err
}

// escapeUnprintable returns JSON text with an escape in place of each character that
// is not printable. Encoders let some of them through, and a terminal may obey them.
func escapeUnprintable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// cell returns text from a store as one column of a table, quoted if it could forge
// another column, a row or an escape code.
func cell(text string) string {
	if quoted := strconv.Quote(text); quoted != `"`+text+`"` || text == "" || strings.Contains(text, " ") {
		return quoted
	}
	return text
}

// warn writes a line to standard error after the program's name. The library's
// errors start with the same name, which is not repeated.
func warn(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("objectid:", shorten(strings.Replace(fmt.Sprintf(format, args...), "objectid: ", "", 1)))
}

// echoedValue matches what a message may be echoing: a quoted string, or a word.
var echoedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^\s"]+`)

// shorten cuts the middle out of each long value in message.
func shorten(message string) string {
	return echoedValue.ReplaceAllStringFunc(message, func(s string) string {
		if runes := []rune(s); len(runes) > 300 {
			return string(runes[:64]) + "..." + string(runes[len(runes)-32:])
		}
		return s
	})
}

// closedPipe reports whether the reader has gone, as head does once it has enough.
func closedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // on Windows
	var write *os.PathError
	if !errors.As(err, &write) { // a server's broken connection is a failure
		return false
	}
	return errors.Is(write, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(write, brokenPipe) || errors.Is(write, noData))
}

// A checkedWriter remembers its first failure.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.w.Write(p)
	}
	return n, c.err
}

// A progress is one line on a terminal that says what a slow command is doing, and
// for how long it has run. Where standard error is not a terminal, it shows nothing.
type progress struct {
	text atomic.Pointer[string]
	stop func() // clears the line; call it before printing anything else
}

// startProgress shows a progress line until its stop function is called.
func startProgress(cmd *cobra.Command) *progress {
	p := &progress{stop: func() {}}
	p.setf("reading")
	w := cmd.ErrOrStderr()
	if !isTerminal(w) {
		return p
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	var drawing sync.WaitGroup
	drawing.Go(func() {
		const width = 60
		for start, ended := time.Now(), error(nil); ended == nil; ended = clock.Sleep(ctx, 200*time.Millisecond) {
			_, _ = fmt.Fprintf(w, "\r%-*s", width, fmt.Sprintf("%s (%.0f s)", *p.text.Load(), time.Since(start).Seconds()))
		}
		_, _ = fmt.Fprintf(w, "\r%*s\r", width, "")
	})
	p.stop = func() {
		cancel()
		drawing.Wait()
	}
	return p
}

func (p *progress) setf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.text.Store(&text)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

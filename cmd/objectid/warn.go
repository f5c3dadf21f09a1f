package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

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

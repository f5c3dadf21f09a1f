package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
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

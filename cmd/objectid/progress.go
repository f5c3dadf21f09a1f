package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/objectid/objectid/internal/clock"
)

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
	w, ok := cmd.ErrOrStderr().(*os.File)
	if !ok || !term.IsTerminal(int(w.Fd())) {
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

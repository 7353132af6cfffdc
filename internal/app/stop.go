package app

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// The runner sends SIGTERM 7.5 s after its SIGINT. These leave time to publish before that.
const (
	waitForPulumi = 4500 * time.Millisecond
	timeToPublish = 2 * time.Second
)

// stop is the stages of a cancellation.
type stop struct {
	work    context.Context // ends with the request: start nothing new
	waiting context.Context // ends when Pulumi is left to the post step
	publish context.Context // ends when we must be gone
}

func newStop(requested <-chan struct{}, waitEnds func()) stop {
	work, endWork := context.WithCancel(context.Background())
	waiting, endWaiting := context.WithCancel(context.Background())
	publish, endPublish := context.WithCancel(context.Background())
	go func() {
		<-requested
		endWork()
		waitEnds()
		endWaiting()
		time.AfterFunc(timeToPublish, endPublish)
	}()
	return stop{work, waiting, publish}
}

func notifySignals() <-chan os.Signal {
	// A log whose reader has died must not kill us. Ignoring SIGPIPE instead would be inherited by children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return signals
}

// watchLauncher stops on a signal, or when the launcher closes our stdin or is killed.
func watchLauncher(stdin io.Reader) stop {
	signals, requested := notifySignals(), make(chan struct{}, 2)
	go func() {
		<-signals
		requested <- struct{}{}
	}()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		requested <- struct{}{}
	}()
	return newStop(requested, func() { time.Sleep(waitForPulumi) })
}

// watchTerminal stops on a signal, and then waits for Pulumi until the next Ctrl-C.
func watchTerminal() stop {
	signals, requested := notifySignals(), make(chan struct{})
	go func() {
		<-signals
		close(requested)
	}()
	return newStop(requested, func() {
		for received := range signals {
			if received == os.Interrupt {
				return
			}
		}
	})
}

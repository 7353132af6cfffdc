package app

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
)

// newCancellation goes through the stages. Each function returns when its stage is over.
func newCancellation(awaitRequest, awaitPulumi func()) cancellation {
	work, endWork := context.WithCancel(context.Background())
	waiting, endWaiting := context.WithCancel(context.Background())
	ending, end := context.WithCancel(context.Background())
	task.Go(func() {
		awaitRequest()
		endWork()
	})
	task.Go(func() {
		<-work.Done()
		awaitPulumi()
		endWaiting()
		time.Sleep(timeToPublish)
		end()
	})
	return cancellation{Work: work, Grace: engine.Grace{Waiting: waiting, Ending: ending}, Request: endWork}
}

func notifySignals() <-chan os.Signal {
	// A log whose reader has died must not kill us. Ignoring SIGPIPE instead would be inherited by children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return signals
}

// watchLauncher stops on a signal, or when the launcher closes our stdin or is killed.
func watchLauncher(stdin io.Reader) cancellation {
	signals := notifySignals()
	reading := task.Run(func() error {
		_, err := io.Copy(io.Discard, stdin)
		return err
	})
	awaitRequest := func() {
		select {
		case <-signals:
		case <-reading.Done():
		}
	}
	return newCancellation(awaitRequest, func() { time.Sleep(waitForPulumi) })
}

// watchTerminal stops on a signal, and then waits for Pulumi until the next Ctrl-C.
func watchTerminal() cancellation {
	signals := notifySignals()
	awaitCtrlC := func() {
		for received := range signals {
			if received == os.Interrupt {
				return
			}
		}
	}
	return newCancellation(func() { <-signals }, awaitCtrlC)
}

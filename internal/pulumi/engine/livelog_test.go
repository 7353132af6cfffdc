package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	newToken  = "q8ZrT3xWv1LmN5bK"
	newPhrase = "tea for two"
	secretBox = `{"password":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"[secret]"}}`
)

// stage plays a run to a live log, on the clock of a synctest bubble.
type stage struct {
	t       *testing.T
	out     strings.Builder
	secrets redact.Set
	run     *Execution
	// saved are the boxes whose secrets a read of the state gives. With readErr, it gives nothing.
	saved   []string
	readErr error
	reads   int
}

func onStage(t *testing.T, operation pulumi.Operation, play func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t, run: &Execution{Operation: operation, Run: Run{Dir: t.TempDir(), Started: time.Now()}, Events: result.NewCollector(false)}}
		s.print("")
		s.write(s.run.Run.Stderr(), "")
		grace := Grace{Waiting: context.Background(), Ending: context.Background()}
		s.run.live = newLiveLog(actions.NewLog(&s.out, &s.secrets, false), grace, s.run.Run, operation, s.run.Events)
		s.run.live.secrets.learnState = s.learnState
		s.run.live.open()
		s.event(`{"resourcePreEvent":{"metadata":{"op":"create","urn":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev"}}}`)
		play(s)
		s.run.live.secrets.stop()
	})
}

func boxURN(name string) string { return "urn:pulumi:dev::shop::testbed:index:Box::" + name }

func (s *stage) learnState(context.Context) (*pulumi.State, error) {
	s.reads++
	if s.readErr != nil {
		return nil, s.readErr
	}
	var resources []string
	for _, name := range s.saved {
		s.secrets.Add(newToken, newPhrase)
		resources = append(resources, fmt.Sprintf(`{"urn":%q,"custom":true,"modified":%q,"outputs":%s}`, boxURN(name), time.Now().Format(time.RFC3339Nano), secretBox))
	}
	return pulumi.DecodeState(strings.NewReader(`{"deployment":{"resources":[` + strings.Join(resources, ",") + `]}}`))
}

func (s *stage) write(path, text string) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	_, err = file.WriteString(text)
	require.NoError(s.t, errors.Join(err, file.Close()))
}

func (s *stage) print(text string) { s.write(s.run.Run.Stdout(), text) }

func (s *stage) event(line string) { s.run.Events.Add([]byte(line)) }

func (s *stage) start(name string) {
	s.event(fmt.Sprintf(`{"resourcePreEvent":{"metadata":{"op":"create","urn":%q}}}`, boxURN(name)))
}

func (s *stage) finish(name string) {
	s.event(fmt.Sprintf(`{"resOutputsEvent":{"metadata":{"op":"create","urn":%q,"new":{"type":"testbed:index:Box","custom":true,"outputs":%s}}}}`, boxURN(name), secretBox))
}

func (s *stage) say(urn, message string) {
	s.event(fmt.Sprintf(`{"diagnosticEvent":{"urn":%q,"severity":"info","message":%q}}`, urn, message+"\n"))
}

// pass lets time go by, and returns what is logged meanwhile.
func (s *stage) pass(duration time.Duration) string {
	s.out.Reset()
	live := s.run.live
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(proc.PollInterval) {
		live.measure()
		live.secrets.add(s.run.Events.TakeSecretHints().Made...)
		live.drain(s.t.Context())
		synctest.Wait()
	}
	return s.out.String()
}

func (s *stage) end(knowsNewSecrets bool) string {
	s.run.live.hasEnded = true
	last := s.pass(proc.PollInterval)
	s.out.Reset()
	s.run.live.awaitEnd()
	s.run.EndText(knowsNewSecrets)
	return last + s.out.String()
}

func TestProgressIsLiveAndReadsNoState(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.start("a")
		s.finish("a")
		s.event(`{"diagnosticEvent":{"severity":"debug","message":"registering"}}`)
		rows := "Updating (dev):\n\n +  testbed:index:Box a creating (0s) \n +  testbed:index:Box a created (0.21s) [diff: ~content]\n" +
			"    pulumi:pulumi:Stack shop-dev running read testbed:index:Box a\n"
		s.print(rows + "@ updating....\n")
		s.write(s.run.Run.Stderr(), "warning: A new version of Pulumi is available.\n")
		assert.Equal(t, rows, s.pass(proc.PollInterval))
		assert.Equal(t, "warning: A new version of Pulumi is available.\n", s.pass(time.Minute))
		assert.Empty(t, s.end(true))
		assert.Zero(t, s.reads)
	})
}

func TestProvidersLineWaitsForItsResourceAndForTheState(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.start("a b")
		s.start("a")
		s.say(boxURN("a b"), "issued "+newPhrase)
		s.print(" +  testbed:index:Box a b creating (0s) \n +  testbed:index:Box a b creating (0s) issued " + newPhrase + "\n")
		s.finish("a")
		s.saved = []string{"a"}
		assert.Equal(t, " +  testbed:index:Box a b creating (0s) \n", s.pass(2*time.Second))

		s.finish("a b")
		assert.Empty(t, s.pass(2*time.Second), "Pulumi reports a step before it has saved it")
		s.saved = []string{"a", "a b"}
		assert.Equal(t, " +  testbed:index:Box a b creating (0s) issued ***\n", s.pass(4*time.Second))
		assert.Empty(t, s.end(true))
	})
}

func TestMessageAfterAResourceHasFinishedIsThePrograms(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.start("a")
		s.finish("a")
		s.saved = []string{"a"}
		s.say(boxURN("a"), "made up 7Hq2Lw9Zr4Xc8Mv1")
		s.print(" +  testbed:index:Box a created (1s) made up 7Hq2Lw9Zr4Xc8Mv1\n")
		assert.Equal(t, " +  testbed:index:Box a created (1s) made up ***\n", s.pass(time.Minute))
	})
}

func TestLongWaitIsShownWithoutRandomWordsAndThenExactly(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.start("a")
		s.say(boxURN("a"), "waiting")
		row := " +  testbed:index:Box a creating (0s) waiting for pod web-7d9f8b6c5-x2kq9 with "
		s.print(row + newToken + "\n")
		assert.Empty(t, s.pass(longestWait-time.Second))
		assert.Equal(t, " +  testbed:index:Box a creating (0s) waiting for pod *** with ***\n", s.pass(2*time.Second))
		s.secrets.Add(newToken)
		assert.Contains(t, s.end(true), "In full:\n"+row+"***\n")
	})
}

func TestProgramsTextWaitsForTheEndOrForTenSeconds(t *testing.T) {
	for name, print := range map[string]func(s *stage, text string){
		"in a row":   func(s *stage, text string) { s.print("    pulumi:pulumi:Stack shop-dev running " + text + "\n") },
		"in no row":  func(s *stage, text string) { s.print(text + "\n") },
		"on stderr":  func(s *stage, text string) { s.write(s.run.Run.Stderr(), text+"\n") },
		"coloured":   func(s *stage, text string) { s.print("\x1b[1m" + text + "\x1b[0m\n") },
		"very long":  func(s *stage, text string) { s.print(strings.Repeat("and ", longestJudgedLine) + text + "\n") },
		"in an edit": func(s *stage, text string) { s.print("  " + text + "\n") },
	} {
		for _, isDiff := range []bool{false, true} {
			onStage(t, pulumi.Operation{Verb: pulumi.Up, Diff: isDiff}, func(s *stage) {
				s.start("a")
				s.finish("a")
				s.saved = []string{"a"}
				text := "using " + newPhrase + " and 7Hq2Lw9Zr4Xc8Mv1"
				s.say("", text)
				print(s, text)
				assert.Empty(t, s.pass(longestWait-time.Second), name)
				assert.Contains(t, s.pass(2*time.Second), "using *** and ***\n", name)
				assert.Equal(t, 1, s.reads, name)
				assert.Contains(t, s.end(true), "using *** and 7Hq2Lw9Zr4Xc8Mv1", name)
			})
		}
	}
}

func TestDiffWaitsOnlyWhereAValueMayBeANewSecret(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up, Diff: true}, func(s *stage) {
		s.start("a")
		s.say(boxURN("a"), "{\n  a warning\n}")
		s.finish("a")
		plain := "    + testbed:index:Box: (create)\n        [id=" + newToken[:10] + "]\n        zone: \"eu-west-1b\"\n        }\n"
		s.print(plain + "        content: \"" + newToken + "\"\n\n        size: 3\n")
		assert.Equal(t, plain, s.pass(time.Second))
		s.saved = []string{"a"}
		assert.Equal(t, "        content: \"***\"\n\n        size: 3\n", s.pass(2*time.Second))
	})
}

func TestTextStaysWithoutRandomWordsIfTheSecretsAreNeverRead(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.readErr = errors.New("the backend is away")
		s.start("a")
		s.say(boxURN("a"), "issued")
		s.finish("a")
		s.print(" +  testbed:index:Box a created (1s) issued " + newToken + "\n")
		assert.Equal(t, " +  testbed:index:Box a created (1s) issued ***\n", s.pass(time.Minute))
		assert.Less(t, s.reads, 10)
		s.print("Diagnostics:\n    issued " + newToken)
		assert.Equal(t, "Diagnostics:\n    issued ***\n", s.end(false))
	})
}

func TestSlowReadAfterTheRunHoldsNothingForLong(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.write(s.run.Run.Stderr(), "error: cannot save "+newToken+"\n")
		s.run.live.hasEnded = true
		assert.Empty(t, s.pass(proc.PollInterval))
		s.run.live.awaitEnd()
		time.Sleep(longestWait + time.Second)
		synctest.Wait()
		assert.Equal(t, "error: cannot save ***\n", s.out.String())
		s.run.EndText(false)
	})
}

func TestRunThatIsLeftRunningShowsNoHalfSecret(t *testing.T) {
	onStage(t, pulumi.Operation{Verb: pulumi.Up}, func(s *stage) {
		s.secrets.Add("hunter2")
		s.print("a line\nhunter")
		assert.Equal(t, "a line\n", s.pass(time.Second))
		s.run.live.awaitEnd()
		s.run.EndText(false)
		assert.Equal(t, "a line\n", s.out.String())
	})
}

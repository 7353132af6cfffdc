package pulumi

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// No secret may be an argument, which every user of the machine can read. On stdin, the CLI takes one for each process.
// It takes many in the variable that stands for the flag --secret, and an environment is as private as our own inputs.

const secretsVariable = OptionPrefix + "SECRET"

// maxVariableBytes stays below the system's limit for one variable.
func maxVariableBytes() int {
	if runtime.GOOS == "windows" {
		return 24_000
	}
	return 100_000
}

func (s Stack) setSecrets(ctx context.Context, path string, entries []stackconfig.Entry) (err error) {
	for _, batch := range inBatches(entries, maxVariableBytes()) {
		if len(batch) > 1 && s.CLI.Has(takesFlagsFromVariables) {
			batch, err = s.setTogether(ctx, path, batch)
			if err != nil {
				return err
			}
		}
		for _, entry := range batch {
			if err := s.setAlone(ctx, entry); err != nil {
				return fmt.Errorf("config-map: cannot set %q: %w", entry.Key, err)
			}
		}
	}
	return nil
}

func isPath(entry stackconfig.Entry) bool { return len(entry.Path) > 1 }

func cliKey(entry stackconfig.Entry) string {
	if isPath(entry) {
		return entry.Path.String()
	}
	return entry.Path.Root()
}

// csvField is an entry as secretsVariable has it.
func csvField(entry stackconfig.Entry) string {
	pair := cliKey(entry) + "=" + fmt.Sprint(entry.Value)
	return `"` + strings.ReplaceAll(pair, `"`, `""`) + `"`
}

// survivesVariable is false where the CLI would split the pair at the wrong place, or drop a carriage return from it.
func survivesVariable(entry stackconfig.Entry) bool {
	key := cliKey(entry)
	hasPlainKey := !strings.Contains(key, "=") && !strings.HasPrefix(key, `"`) && !strings.HasPrefix(key, "'")
	return hasPlainKey && !strings.ContainsAny(csvField(entry), "\r\x00")
}

// inBatches keeps the order, because a later entry may lead into an earlier one. One command takes either paths or whole keys.
func inBatches(entries []stackconfig.Entry, maxBytes int) (batches [][]stackconfig.Entry) {
	room := 0
	for i, entry := range entries {
		size := len(csvField(entry)) + len(",")
		fits := size <= room && survivesVariable(entry) && survivesVariable(entries[i-1]) && isPath(entry) == isPath(entries[i-1])
		if !fits {
			batches = append(batches, nil)
			room = maxBytes
		}
		last := len(batches) - 1
		batches[last] = append(batches[last], entry)
		room -= size
	}
	return batches
}

// setTogether returns the entries that the stack file does not show to be set. A wrapper may have dropped the variable, and
// the CLI then succeeds in setting nothing.
func (s Stack) setTogether(ctx context.Context, path string, batch []stackconfig.Entry) (left []stackconfig.Entry, err error) {
	before, err := stackconfig.Open(path, s.Project)
	if err != nil {
		return nil, err
	}
	var fields []string
	for _, entry := range batch {
		fields = append(fields, csvField(entry))
	}
	call := s.call(s.configArgs("set-all", fmt.Sprintf("--path=%t", isPath(batch[0])))...)
	call.Env = call.Env.With(environ.Env{secretsVariable: strings.Join(fields, ",")})
	// This error is dropped, because some of the CLI's errors list its variables. The first secret that is set alone meets it again.
	hasFailed := s.write(ctx, "set the config", call) != nil
	if hasFailed {
		return batch, ctx.Err()
	}
	after, err := stackconfig.Open(path, s.Project)
	if err != nil {
		return nil, err
	}
	for _, entry := range batch {
		ciphertext := after.Ciphertext(entry.Path)
		if ciphertext == "" || ciphertext == before.Ciphertext(entry.Path) {
			left = append(left, entry)
		}
	}
	return left, nil
}

func (s Stack) setAlone(ctx context.Context, entry stackconfig.Entry) error {
	call := s.call(s.configArgs("set", "--secret")...)
	if isPath(entry) {
		call.Args = append(call.Args, "--path")
	}
	call.Args = append(call.Args, "--", cliKey(entry))
	// The CLI drops one line end from what it reads, and old ones have no --raw to prevent that.
	lineEnd := "\n"
	if runtime.GOOS == "windows" {
		lineEnd = "\r\n"
	}
	call.Stdin = fmt.Sprint(entry.Value) + lineEnd
	return s.write(ctx, "set the config", call)
}

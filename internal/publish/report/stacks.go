package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/stacks"
)

// GitHub does not draw a Mermaid graph much beyond these.
const (
	maxGraphNodes = 200
	maxGraphEdges = 450
)

// Stacks renders a selection as a table and a graph.
func Stacks(selection *stacks.Selection) string {
	warnings := remarks(selection.Remarks, SummaryLimit/10)
	if len(selection.Stacks) == 0 {
		return "No stack is selected.\n\n" + warnings
	}
	table := block{before: "| Wave | Project | Stack | Folder | Reason |\n| ---: | --- | --- | --- | --- |\n", prefix: "| | | | | "}
	for _, s := range selection.Stacks {
		row := fmt.Sprintf("| %d | %s | %s | %s | %s |", s.Wave+1, cell(s.Project), cell(s.StackName), cell(s.WorkDir), cell(s.Reason))
		table.lines = append(table.lines, row)
	}
	heading := fmt.Sprintf("### %s in %s\n\n", plural(len(selection.Stacks), "stack"), plural(len(selection.Waves()), "wave"))
	return heading + warnings + render(table, SummaryLimit*3/4) + graph(selection.Stacks)
}

// remarks renders what a selection has to say within limit bytes.
func remarks(said stacks.Remarks, limit int) string {
	unclaimed := block{before: "If a stack depends on one, name it under `watch:` in that project's `stackhand.yaml`. `ignore:` takes it off this list.\n\n", lines: bullets(said.Unclaimed), prefix: "- "}
	unclaimed = unclaimed.folded(plural(len(said.Unclaimed), "changed file") + " that no project claims")
	return strings.Join(shareOut(limit, list("Warnings", sentences(said.Warnings)), list("Left alone", sentences(said.LeftAlone)), unclaimed), "")
}

// sentences are bullets for texts that are too long for one code span.
func sentences(texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, "- "+longCode(text, maxLineSize))
	}
	return lines
}

// UnclaimedText is for the log.
func UnclaimedText(files []string) string {
	const maxListed = 50
	text := "No project claims these changed files. If a stack depends on one, name it under watch: in that project's stackhand.yaml; ignore: takes it off this list."
	for _, file := range files[:min(len(files), maxListed)] {
		text += "\n  " + printable(file)
	}
	if len(files) > maxListed {
		text += fmt.Sprintf("\n  … and %d more", len(files)-maxListed)
	}
	return text
}

func render(b block, budget int) string {
	text, _ := b.render(budget)
	return text
}

func graph(selected []stacks.Selected) string {
	var nodes, edges []string
	for i, s := range selected {
		nodes = append(nodes, fmt.Sprintf("  s%d[\"%s\"]\n", i, mermaidText(s.Project+"/"+s.StackName)))
		for _, upstream := range s.After {
			edges = append(edges, fmt.Sprintf("  s%d --> s%d\n", upstream, i))
		}
	}
	if len(nodes) > maxGraphNodes || len(edges) > maxGraphEdges {
		return "_There are too many stacks to draw._\n"
	}
	return "```mermaid\nflowchart LR\n" + strings.Join(nodes, "") + strings.Join(edges, "") + "```\n"
}

// mermaidText writes anything that could be syntax as an entity.
func mermaidText(text string) string {
	var safe strings.Builder
	for _, r := range textfile.Shorten(text, 100) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/.-", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	return safe.String()
}

// StacksTable renders a selection for a terminal.
func StacksTable(selection *stacks.Selection) string {
	if len(selection.Stacks) == 0 {
		return "No stack is selected."
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(table, "WAVE\tPROJECT\tSTACK\tFOLDER\tREASON")
	for _, s := range selection.Stacks {
		_, _ = fmt.Fprintf(table, "\n%d\t%s\t%s\t%s\t%s", s.Wave+1, printable(s.Project), s.StackName, printable(s.WorkDir), printable(s.Reason))
	}
	_ = table.Flush()
	return text.String()
}

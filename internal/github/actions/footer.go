package actions

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/stackhand/stackhand/internal/base/environ"
)

const (
	// A terminal that wraps a long line would leave a part of it behind when the footer is erased.
	stopWrapping  = "\x1b[?7l"
	startWrapping = "\x1b[?7h"
	// eraseAbove takes the number of lines.
	eraseAbove = "\x1b[%dA\r\x1b[J"
)

// ScreenHeight is the number of lines of the terminal that the log goes to, or 0 if it goes to none that can redraw.
func (l *Log) ScreenHeight(env environ.Env) int {
	file, isFile := l.out.(*os.File)
	// Of the consoles of Windows, only Windows Terminal is sure to obey escape codes.
	obeysCodes := env["TERM"] != "dumb" && (runtime.GOOS != "windows" || env["WT_SESSION"] != "")
	if l.commands || !isFile || !obeysCodes || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	const usualHeight = 24
	_, height, err := term.GetSize(int(file.Fd()))
	if err != nil || height == 0 {
		return usualHeight
	}
	return height
}

// SetFooter replaces the lines that stay at the bottom of a terminal. They have to be fewer than its height.
func (l *Log) SetFooter(lines []string) {
	var clean []string
	for _, line := range lines {
		clean = append(clean, strings.Map(withoutControl, l.secrets.Text(line)))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.eraseFooter()
	l.footer = clean
	l.drawFooter()
}

func withoutControl(r rune) rune {
	if r < ' ' {
		return ' '
	}
	return r
}

func (l *Log) eraseFooter() {
	if len(l.footer) > 0 {
		_, _ = fmt.Fprintf(l.out, eraseAbove, len(l.footer))
	}
}

func (l *Log) drawFooter() {
	if len(l.footer) > 0 {
		_, _ = io.WriteString(l.out, stopWrapping+strings.Join(l.footer, "\n")+"\n"+startWrapping)
	}
}

//go:build unix && !linux

package proc

import (
	"os/exec"
	"strconv"
	"strings"
)

func list() []entry {
	table, _ := exec.Command("/bin/ps", "-axww", "-o", "pid=,ppid=,command=").Output()
	var all []entry
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		pid, _ := strconv.Atoi(fields[0])
		parent, _ := strconv.Atoi(fields[1])
		commandStart := strings.Index(line, fields[2])
		all = append(all, entry{pid: pid, parent: parent, args: line[commandStart:]})
	}
	return all
}

// inherits reports whether a process descends from the child with this marker. Its session id alone could have been reused.
func inherits(pid int, marker string) bool {
	shown, _ := exec.Command("/bin/ps", "-Eww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
	return strings.Contains(string(shown), markerVariable+"="+marker)
}

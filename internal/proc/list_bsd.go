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
		if fields := strings.Fields(line); len(fields) > 2 {
			pid, _ := strconv.Atoi(fields[0])
			parent, _ := strconv.Atoi(fields[1])
			all = append(all, entry{pid, parent, line[strings.Index(line, fields[2]):]})
		}
	}
	return all
}

// inherits tells a child's descendants from the processes of a later session with the same id.
func inherits(pid int, marker string) bool {
	shown, _ := exec.Command("/bin/ps", "-Eww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
	return strings.Contains(string(shown), markerVariable+"="+marker)
}

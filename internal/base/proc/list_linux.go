package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// list reads /proc, because slim images have no ps.
func list() []entry {
	dirs, _ := os.ReadDir("/proc")
	var all []entry
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		args, _ := os.ReadFile("/proc/" + dir.Name() + "/cmdline")
		if len(args) == 0 {
			continue // A zombie or a kernel thread.
		}
		stat, _ := os.ReadFile("/proc/" + dir.Name() + "/stat")
		// The line is "PID (NAME) STATE PARENT ...", and the name may hold spaces and brackets.
		nameEnd := bytes.LastIndexByte(stat, ')')
		afterName := strings.Fields(string(stat[nameEnd+1:]))
		if len(afterName) > 1 {
			parent, _ := strconv.Atoi(afterName[1])
			all = append(all, entry{pid: pid, parent: parent, args: string(args)})
		}
	}
	return all
}

// inherits reports whether a process descends from the child with this marker. Its session id alone could have been reused.
func inherits(pid int, marker string) bool {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Contains(string(environment), markerVariable+"="+marker+"\x00")
}

package proc

import (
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
		afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(afterName) > 1 {
			parent, _ := strconv.Atoi(afterName[1])
			all = append(all, entry{pid, parent, string(args)})
		}
	}
	return all
}

// inherits tells a child's descendants from the processes of a later session with the same id.
func inherits(pid int, marker string) bool {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Contains(string(environment), markerVariable+"="+marker+"\x00")
}

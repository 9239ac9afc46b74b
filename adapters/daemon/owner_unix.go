//go:build unix

package daemon

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// checkOwner keeps root out of another user's folder. Even a reader makes files
// there, which the service could then not open.
func (f folder) checkOwner() error {
	info, err := os.Stat(f.filesLock())
	if err != nil {
		info, err = os.Stat(string(f))
	}
	if err != nil || os.Geteuid() != 0 {
		return nil //nolint:nilerr // whoever opens the folder reports that it is missing
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Uid == 0 {
		return nil
	}
	owner := "'#" + strconv.Itoa(int(stat.Uid)) + "'"
	if u, err := user.LookupId(strconv.Itoa(int(stat.Uid))); err == nil {
		owner = u.Username
	}
	return fmt.Errorf("%s belongs to %s, who could not open the files that root would leave there: run this with `sudo -u %[2]s`, or give the folder to root", f, owner)
}

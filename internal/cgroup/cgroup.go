// Package cgroup reads and sets the memory of HTCondor's job cgroups. It never signals, freezes or throttles a job,
// so nothing that it does can leave one stuck.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Bytes measures memory.
type Bytes int64

// MiB is the unit of HTCondor's ads.
const MiB Bytes = 1 << 20

// Mount is where the kernel's cgroups are.
const Mount = "/sys/fs/cgroup"

// controller is the memory controller of one version. A group is a path below its root.
type controller interface {
	// held returns the memory that the kernel cannot take back without swap, which leaves out the page cache.
	held(group string) (Bytes, error)
	protect(group string, amount Bytes) error
	limit(group string, amount Bytes) error
	forbidSwap(group string) error
	// killSingly keeps the OOM killer from taking the whole group along with its victim.
	killSingly(group string) error
	processes(group string) ([]int, error)
	// pressure returns a file that becomes readable, or urgent, when the group is short of memory.
	pressure(group string) (fd int, events int16, err error)
}

// Layout is one way in which HTCondor arranges its cgroups, as patterns of filepath.Match.
type Layout struct {
	Base string // the group that holds all jobs
	Jobs string // their groups, below it
	// HasStartd is true if the startd itself runs in the base.
	HasStartd bool
}

// Base is the cgroup that holds every job's.
type Base struct {
	controller
	Version   int
	Group     string
	HasStartd bool
	jobs      string
	root      string
	total     string // the file with a group's whole use, page cache and all
}

// Open finds the first of some layouts whose base exists, and only once.
func Open(mount string, layouts ...Layout) (*Base, error) {
	b := &Base{controller: newV2(mount), Version: 2, root: mount, total: "memory.current"}
	if _, err := os.Stat(filepath.Join(mount, "cgroup.controllers")); err != nil {
		b = &Base{controller: newV1(mount), Version: 1, root: filepath.Join(mount, "memory"), total: "memory.usage_in_bytes"}
	}
	var tried []string
	for _, layout := range layouts {
		found, _ := filepath.Glob(filepath.Join(b.root, layout.Base, b.total)) // a bad pattern finds nothing
		if len(found) == 1 && filepath.Join("/", layout.Base) != "/" {
			b.Group = strings.TrimPrefix(filepath.Dir(found[0]), filepath.Clean(b.root))
			b.jobs = layout.Jobs
			b.HasStartd = layout.HasStartd
			return b, nil
		}
		tried = append(tried, layout.Base)
	}
	return nil, fmt.Errorf("none of %q is a cgroup with the memory controller under %s: %w", tried, b.root, fs.ErrNotExist)
}

// Path returns the base's folder.
func (b *Base) Path() string { return filepath.Join(b.root, b.Group) }

// Held returns the memory of all jobs that cannot be reclaimed.
func (b *Base) Held() (Bytes, error) { return b.held(b.Group) }

// Bound sets the ceiling of all jobs together, protects what they are guaranteed, and denies them swap.
func (b *Base) Bound(ceiling, guaranteed Bytes) error {
	// Where the base is the startd's own group, one job at the ceiling would otherwise take all others with it.
	if err := b.killSingly(b.Group); err != nil {
		return err
	}
	swapErr := b.forbidSwap(b.Group)
	if errors.Is(swapErr, fs.ErrNotExist) || errors.Is(swapErr, fs.ErrPermission) {
		swapErr = nil // the kernel does not account for swap
	}
	return errors.Join(b.limit(b.Group, ceiling), b.protect(b.Group, guaranteed), swapErr)
}

// Job is one run's cgroup. HTCondor makes a new one with the same name for the slot's next job.
type Job struct {
	Name  string // its path below the base
	Inode uint64
	base  *Base
}

// Jobs lists the groups that are where the layout has jobs.
func (b *Base) Jobs() (jobs []Job, err error) {
	if _, err := os.Stat(b.Path()); err != nil {
		return nil, err
	}
	files, err := fs.Glob(os.DirFS(b.Path()), b.jobs+"/"+b.total)
	for _, file := range files {
		name := filepath.Dir(file)
		jobs = append(jobs, Job{name, inodeOf(filepath.Join(b.Path(), name)), b})
	}
	return jobs, err
}

func inodeOf(path string) uint64 {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return 0
	}
	return stat.Ino
}

// IsFor reports whether the group has the name that HTCondor gives to a slot's.
func (j Job) IsFor(slot string) bool {
	return strings.HasSuffix(strings.TrimSuffix(j.Name, ".slice"), "_"+slot)
}

// ErrGone means that the job has ended.
var ErrGone = errors.New("the job has ended")

func (j Job) group() string { return filepath.Join(j.base.Group, j.Name) }

// Alive reports whether the group is still this run's.
func (j Job) Alive() bool {
	return j.Inode != 0 && inodeOf(filepath.Join(j.base.root, j.group())) == j.Inode
}

// do works on the group only while it is this run's.
func (j Job) do(work func(group string) error) error {
	if !j.Alive() {
		return ErrGone
	}
	if err := work(j.group()); j.Alive() {
		return err
	}
	return ErrGone
}

// Total returns the job's memory with its page cache. It is much cheaper to read than Held.
func (j Job) Total() (Bytes, error) {
	fd, err := syscall.Open(j.base.root+j.base.Group+"/"+j.Name+"/"+j.base.total, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, ErrGone
	}
	defer syscall.Close(fd)
	var text [32]byte
	length, err := syscall.Read(fd, text[:])
	if err != nil {
		return 0, ErrGone
	}
	total, err := strconv.ParseInt(strings.TrimSpace(string(text[:length])), 10, 64)
	return Bytes(total), err
}

// Held returns the job's memory that cannot be reclaimed.
func (j Job) Held() (held Bytes, err error) {
	err = j.do(func(group string) (err error) {
		held, err = j.base.held(group)
		return err
	})
	return held, err
}

// Guarantee has the kernel reclaim from others first, while the job is within an amount.
func (j Job) Guarantee(amount Bytes) error {
	return j.do(func(group string) error {
		err := j.base.protect(group, amount)
		// A starter's group may lie in between. It caps the protection, and must outlive the job to report on it.
		for above := filepath.Dir(group); above != j.base.Group; above = filepath.Dir(above) {
			err = errors.Join(err, j.base.protect(above, amount), j.base.killSingly(above))
		}
		return err
	})
}

// Cap is a hard limit. A job that passes it meets the OOM killer in its own cgroup, and HTCondor then holds it.
func (j Job) Cap(amount Bytes) error {
	return j.do(func(group string) error { return j.base.limit(group, amount) })
}

// Expose sets how readily the OOM killer picks the job's processes. Their children inherit it.
func (j Job) Expose(score int) error {
	return j.do(func(group string) error {
		pids, err := j.base.processes(group)
		for _, pid := range pids {
			err = errors.Join(err, adjust(pid, group, score))
		}
		return err
	})
}

// adjust goes through one handle on the process, which no later process with its id can be reached by.
func adjust(pid int, group string, score int) error {
	process, err := os.OpenRoot("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return nil //nolint:nilerr // it has exited
	}
	defer process.Close()
	memberships, _ := process.ReadFile("cgroup") // empty if it has exited
	for line := range strings.Lines(string(memberships)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) == 3 && (parts[1] == "" || strings.Contains(parts[1], "memory")) &&
			strings.HasPrefix(parts[2]+"/", group+"/") {
			if err := process.WriteFile("oom_score_adj", []byte(strconv.Itoa(score)), 0); errors.Is(err, fs.ErrPermission) {
				return err
			}
			break
		}
	}
	return nil
}

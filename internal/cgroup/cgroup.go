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
	// limit sets the hard limit, and leaves the group no swap where that is set along with it.
	limit(group string, amount Bytes) error
	forbidSwap(group string) error
	// killSingly keeps the OOM killer from taking the whole group along with its victim.
	killSingly(group string) error
}

// Layout is one way in which HTCondor arranges its cgroups, as patterns of filepath.Match.
type Layout struct {
	Base string // the group that holds all jobs
	Jobs string // their groups, below it
}

// Base is the cgroup that holds every job's.
type Base struct {
	controller
	Version int
	Group   string
	jobs    string
	root    string
	// The files with a group's whole use, page cache and all, and with its hard limit.
	total, hardLimit string
}

// Open finds the first of some layouts whose base exists, and only once.
func Open(mount string, layouts ...Layout) (*Base, error) {
	b := &Base{controller: newV2(mount), Version: 2, root: mount, total: "memory.current", hardLimit: "memory.max"}
	if _, err := os.Stat(filepath.Join(mount, "cgroup.controllers")); err != nil {
		b = &Base{controller: newV1(mount), Version: 1, root: filepath.Join(mount, "memory")}
		b.total, b.hardLimit = "memory.usage_in_bytes", "memory.limit_in_bytes"
	}
	var tried []string
	for _, layout := range layouts {
		found, _ := filepath.Glob(filepath.Join(b.root, layout.Base, b.total)) // a bad pattern finds nothing
		if len(found) == 1 && filepath.Join("/", layout.Base) != "/" {
			b.Group = strings.TrimPrefix(filepath.Dir(found[0]), filepath.Clean(b.root))
			b.jobs = layout.Jobs
			return b, nil
		}
		tried = append(tried, layout.Base)
	}
	return nil, fmt.Errorf("none of %q is a cgroup with the memory controller under %s: %w", tried, b.root, fs.ErrNotExist)
}

// Path returns the base's folder.
func (b *Base) Path() string { return filepath.Join(b.root, b.Group) }

// Protect has the kernel reclaim what the jobs are guaranteed last, and denies them swap.
func (b *Base) Protect(guaranteed Bytes) error {
	// Where the base is the startd's own group, the OOM killer must not take all jobs along with one.
	if err := b.killSingly(b.Group); err != nil {
		return err
	}
	swapErr := b.forbidSwap(b.Group)
	if errors.Is(swapErr, fs.ErrNotExist) || errors.Is(swapErr, fs.ErrPermission) {
		swapErr = nil // the kernel does not account for swap
	}
	return errors.Join(b.protect(b.Group, guaranteed), swapErr)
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
func (j Job) Total() (Bytes, error) { return j.amount(j.base.total) }

// Unlimited is the Limit of a job that has none.
const Unlimited Bytes = 1 << 62

// Limit returns the job's hard limit.
func (j Job) Limit() (Bytes, error) { return j.amount(j.base.hardLimit) }

// amount reads a file with one number, without the cost of package os, since that is done for each job in each turn.
func (j Job) amount(file string) (Bytes, error) {
	fd, err := syscall.Open(j.base.root+j.base.Group+"/"+j.Name+"/"+file, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, ErrGone
	}
	defer syscall.Close(fd)
	var text [32]byte
	length, err := syscall.Read(fd, text[:])
	if err != nil {
		return 0, ErrGone
	}
	digits := strings.TrimSpace(string(text[:length]))
	if digits == "max" {
		return Unlimited, nil
	}
	amount, err := strconv.ParseInt(digits, 10, 64)
	return min(Bytes(amount), Unlimited), err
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

// SetLimit sets the hard limit. A job that passes it meets the OOM killer in its own cgroup, and is then held.
func (j Job) SetLimit(amount Bytes) error {
	return j.do(func(group string) error { return j.base.limit(group, amount) })
}

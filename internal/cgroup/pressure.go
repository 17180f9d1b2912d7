package cgroup

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Pressure tells of a shortage of memory under the base.
type Pressure struct {
	fd     int
	events int16
}

// WatchPressure must be closed.
func (b *Base) WatchPressure() (*Pressure, error) {
	fd, events, err := b.pressure(b.Group)
	return &Pressure{fd, events}, err
}

// Wait reports whether there was an event within that many milliseconds.
func (p *Pressure) Wait(milliseconds int) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(p.fd), Events: p.events}}, milliseconds)
	if ready <= 0 || errors.Is(err, unix.EINTR) {
		return false
	}
	// Reading takes the event. Only v2's file can be rewound, and what either says is of no use.
	_, _ = unix.Seek(p.fd, 0, 0)
	_, _ = unix.Read(p.fd, make([]byte, 256))
	return true
}

// Close releases the file.
func (p *Pressure) Close() error { return unix.Close(p.fd) }

// Package systemd tells systemd how a service is doing. Without systemd it does nothing.
package systemd

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// A notice that is lost shows up as a timeout in systemd, which is all that could be done about it.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// Ready says that the service has started, and feeds the watchdog for as long as alive is true.
func Ready(ctx context.Context, alive func() bool) {
	notify(daemon.SdNotifyReady)
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil || limit == 0 {
		return
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(limit / 3):
				if alive() {
					notify(daemon.SdNotifyWatchdog)
				}
			}
		}
	}()
}

// Stopping says that the service is on its way out.
func Stopping() { notify(daemon.SdNotifyStopping) }

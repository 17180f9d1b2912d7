package service

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/view/terminal"
)

// quiet is how long files must stay unchanged before they are read, so that a save in several steps is seen whole.
const quiet = 500 * time.Millisecond

// watcher follows the folders of the config's files, since an editor that renames replaces the file itself.
type watcher struct {
	*fsnotify.Watcher
	paths map[string]bool
}

func (w *watcher) follow(sources []string) {
	for _, source := range sources {
		path, err := filepath.Abs(source)
		if err != nil {
			continue
		}
		target, _ := filepath.EvalSymlinks(path) // empty if it does not exist yet
		for _, p := range []string{path, target} {
			// A folder that cannot be watched still reloads on SIGHUP.
			if p != "" && w.Add(filepath.Dir(p)) == nil {
				w.paths[p] = true
			}
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			_ = w.Add(path)
		}
	}
}

func (w *watcher) matters(e fsnotify.Event) bool {
	return e.Op != fsnotify.Chmod && (w.paths[e.Name] || w.paths[filepath.Dir(e.Name)])
}

func (s *Service) watchConfig(ctx context.Context, reloaded chan<- struct{}) error {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	w := &watcher{notifier, map[string]bool{}}
	hangups := make(chan os.Signal, 1)
	w.follow(s.Daemon.Settings().Config.Sources)
	if s.Source.Path() == "" {
		w.follow([]string{load.DefaultConfig})
	}
	// A default file that vanishes is an error, not a return to the built-in defaults.
	s.Source.File = s.Source.Path()
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		defer notifier.Close()
		var settled <-chan time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				settled = time.After(0)
			case event := <-w.Events:
				if w.matters(event) {
					settled = time.After(quiet)
				}
			case err := <-w.Errors:
				s.Log.Warn("watching the config failed; SIGHUP still reloads it", "error", err)
			case <-settled:
				if s.reload() {
					w.follow(s.Daemon.Settings().Config.Sources)
					select {
					case reloaded <- struct{}{}:
					default:
					}
				}
			}
		}
	}()
	return nil
}

func (s *Service) reload() bool {
	settings, err := s.Source.Load()
	s.badConfig.Store(err != nil)
	if err != nil {
		s.Log.Error("the new config is refused, and the old one stays in force", "error", terminal.Abridged(err.Error()))
		return false
	}
	for _, warning := range settings.Warnings {
		s.Log.Warn(terminal.Abridged(warning))
	}
	old := s.Daemon.Settings().Policy.Service
	now := settings.Policy.Service
	if old.StateDir != now.StateDir || old.Listen != now.Listen || old.LogFormat != now.LogFormat {
		s.Log.Warn("BALANCER_STATE_DIR, BALANCER_LISTEN and BALANCER_LOG_FORMAT change only at a restart")
	}
	s.Apply(settings)
	s.Log.Info("config reloaded", "mode", settings.Policy.Mode)
	return true
}

package forecast

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"condor-balancer/internal/pool"
)

// Load reads the run times in a state folder. They are nil if no daemon has stored any.
func Load(folder string) (stored *pool.RunTimes, err error) {
	file, err := os.Open(filepath.Join(folder, pool.RunTimesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return pool.ReadRunTimes(file, file.Name())
}

// Save stores a model in a state folder. It tells no more than condor_history does, so anyone may read it.
func (m *Model) Save(folder string) error {
	var text bytes.Buffer
	if err := m.Stored().Write(&text); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(folder, pool.RunTimesFile), text.Bytes(), 0o644, renameio.IgnoreUmask())
}

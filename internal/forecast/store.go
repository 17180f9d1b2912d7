package forecast

import (
	"path/filepath"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/statefile"
)

// Load reads the run times in a state folder. They are nil if no daemon has stored any.
func Load(folder string) (stored *pool.RunTimes, err error) {
	stored = &pool.RunTimes{}
	if found, err := statefile.Load(filepath.Join(folder, pool.RunTimesFile), stored); !found || err != nil {
		return nil, err
	}
	return stored, nil
}

// Save stores a model in a state folder.
func (m *Model) Save(folder string) error {
	return statefile.Save(filepath.Join(folder, pool.RunTimesFile), m.Stored())
}

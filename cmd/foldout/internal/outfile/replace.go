// Package outfile writes the files that verbs leave behind, so that only their owner
// can read them, and so that a verb which is killed leaves none half written.
package outfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Replace puts what fill writes in the place of path, whole or not at all.
func Replace(path string, fill func(*os.File) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".foldout-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err = fill(draft); err == nil {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

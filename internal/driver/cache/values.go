package cache

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// Load returns the value that Store has kept under a name, in this run or an earlier one. A damaged file counts as missing.
func Load[T any](name string) (value T, found bool) {
	file, err := Path(name + ".json")
	if err != nil {
		return value, false
	}
	data, err := os.ReadFile(file)
	found = err == nil && json.Unmarshal(data, &value) == nil
	return value, found
}

// Store keeps a value as JSON. It replaces the file in one step, because other runs may be reading it.
func Store(name string, value any) error {
	file, err := Path(name + ".json")
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(file), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(json.NewEncoder(partial).Encode(value), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), file)
}

package cache

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// carryVariable names the folder in which a run hands downloads to a copy of itself that has no network.
const carryVariable = "SEATRIAL_CARRIED"

// CarryIn has Carried use a folder, in this process and in those that it starts.
func CarryIn(dir string) error { return os.Setenv(carryVariable, dir) }

// Carried returns what get returns. After CarryIn, only the first call with a key asks get, in whichever process it comes.
func Carried[T any](key any, get func() (T, error)) (value T, err error) {
	dir := os.Getenv(carryVariable)
	if dir == "" {
		return get()
	}
	name, err := json.Marshal(key)
	if err != nil {
		return value, err
	}
	file := filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256(name)))
	if data, err := os.ReadFile(file); err == nil {
		return value, json.Unmarshal(data, &value)
	}
	if value, err = get(); err != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, os.WriteFile(file, data, 0o600)
}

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

// carryDir is that folder. It is empty in a run that has no such copy.
var carryDir = os.Getenv(carryVariable)

// CarryIn makes Carried use a folder. It returns the variable, as NAME=VALUE, that does the same in a child process.
func CarryIn(dir string) (variable string) {
	carryDir = dir
	return carryVariable + "=" + dir
}

// Carried returns what get returns. After CarryIn, get is called only once for each key, in the process that asks first.
func Carried[T any](key any, get func() (T, error)) (value T, err error) {
	if carryDir == "" {
		return get()
	}
	name, err := json.Marshal(key)
	if err != nil {
		return value, err
	}
	file := filepath.Join(carryDir, fmt.Sprintf("%x.json", sha256.Sum256(name)))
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

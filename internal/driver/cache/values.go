package cache

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Remembered returns the value that this run or an earlier one cached under the name. It calls get and caches the result if there is no
// such value, or if isValid rejects it. isValid may be nil.
func Remembered[T any](name string, isValid func(T) bool, get func() (T, error)) (value T, _ error) {
	file, err := Path(name + ".json")
	if err != nil {
		return value, err
	}
	return memoize(file, isValid, get)
}

// carryVariable is the environment variable that names the folder in which a run passes downloads to a child process without network access.
const carryVariable = "SEATRIAL_CARRIED"

// carryDir is that folder. It is empty in a run that has no such child process.
var carryDir = os.Getenv(carryVariable)

// CarryIn makes Carried use a folder. It returns the variable, as NAME=VALUE, that does the same in a child process.
func CarryIn(dir string) (variable string) {
	carryDir = dir
	return carryVariable + "=" + dir
}

// Carried returns what get returns. After CarryIn, get is called only once for each key, in the process that asks first.
func Carried[T any](key any, get func() (T, error)) (value T, _ error) {
	if carryDir == "" {
		return get()
	}
	name, err := json.Marshal(key)
	if err != nil {
		return value, err
	}
	return memoize(filepath.Join(carryDir, fmt.Sprintf("%x.json", sha256.Sum256(name))), nil, get)
}

// memoize caches the result of get in a JSON file. A damaged file is treated as missing.
func memoize[T any](file string, isValid func(T) bool, get func() (T, error)) (value T, _ error) {
	if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &value) == nil && (isValid == nil || isValid(value)) {
		return value, nil
	}
	value, err := get()
	if err != nil {
		return value, err
	}
	// Replace the file atomically, because other runs may be reading it.
	partial, err := os.CreateTemp(filepath.Dir(file), "partial-")
	if err != nil {
		return value, err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(json.NewEncoder(partial).Encode(value), partial.Close()); err != nil {
		return value, err
	}
	return value, os.Rename(partial.Name(), file)
}

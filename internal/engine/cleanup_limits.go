package engine

import "time"

// cleanupTime is how long the scenario's teardown may take.
func (config) cleanupTime() time.Duration { return 45 * time.Minute }

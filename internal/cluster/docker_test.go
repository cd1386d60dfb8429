package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseDockerInfo(t *testing.T) {
	for name, tc := range map[string]struct {
		info string
		want Machine
		err  string
	}{
		"Docker":           {info: `{"NCPU": 4, "MemTotal": 8000, "DockerRootDir": "/no/such/folder"}`, want: Machine{CPUs: 4, Memory: 8000, FreeDisk: -1}},
		"Podman":           {info: `{"host": {"cpus": 4, "memTotal": 8000}, "store": {}}`, err: "the docker command is Podman"},
		"a stopped engine": {info: `{"NCPU": 0, "MemTotal": 0, "ServerErrors": ["Cannot connect"]}`, err: "Cannot connect"},
		"no JSON":          {info: "usage", err: "invalid character"},
	} {
		t.Run(name, func(t *testing.T) {
			machine, err := parseDockerInfo([]byte(tc.info))
			assert.Equal(t, tc.want, machine)
			if tc.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.err)
			}
		})
	}
}

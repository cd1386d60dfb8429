package e2e_test

import (
	"testing"

	"github.com/seatrial-k8s/seatrial/e2e"
)

var suite e2e.Suite

func TestMain(m *testing.M) { suite.Main(m) }

func TestScenarios(t *testing.T) { suite.Run(t) }

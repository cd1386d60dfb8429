// Command seatrial checks Kueue configurations and runs scenarios.
package main

import (
	"os"

	"github.com/seatrial-k8s/seatrial/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }

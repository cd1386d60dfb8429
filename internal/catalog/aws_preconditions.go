package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// credentialLife covers the creation and the deletion of a hosted cluster and its host, and their purge.
const credentialLife = 4 * time.Hour

// checkExpiry refuses a session that may end while a cluster exists. Nothing could delete the cluster after that.
func checkExpiry(now time.Time) error {
	if strings.TrimSpace(os.Getenv("AWS_SESSION_TOKEN")) == "" {
		return nil
	}
	expiry, err := time.Parse(time.RFC3339, strings.TrimSpace(os.Getenv("AWS_CREDENTIAL_EXPIRATION")))
	switch {
	case err != nil:
		return errors.New("with AWS_SESSION_TOKEN, AWS_CREDENTIAL_EXPIRATION must say when it expires, as aws configure export-credentials does; nothing was created")
	case expiry.Sub(now) < credentialLife:
		return fmt.Errorf("the AWS session expires at %s, and must last %s for the clusters to be deleted; nothing was created", expiry.Format(time.RFC3339), credentialLife)
	}
	return nil
}

// checkAccount asks the purge's program whether the account can take one more cluster.
func checkAccount(ctx context.Context, program string, scene *hook.Scene) error {
	region := kube.Field[string](paramsOf(scene.Profile), "aws", "region")
	if _, err := cache.Output(exec.CommandContext(ctx, program, "--check-account", "--region="+region)); err != nil {
		return fmt.Errorf("nothing was created: %w", err)
	}
	return nil
}

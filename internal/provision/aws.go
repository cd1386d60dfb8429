package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func prepareAWS(ctx context.Context, scene *hook.Scene) error {
	if scene.Faked("aws") {
		// Use dummy credentials, so that the simulation never reads the user's.
		return createAWSIdentity(ctx, scene, map[string]any{"AccessKeyID": "simulated-key-id", "SecretAccessKey": "simulated-secret-key"})
	}
	credentials, err := awsCredentials()
	if err != nil {
		return err
	}
	for _, value := range credentials {
		scene.Hide(fmt.Sprint(value))
	}
	if err := checkExpiry(time.Now()); err != nil {
		return err
	}
	program, err := purgeProgram(ctx, param[string](scene, "aws", "purge"))
	if err != nil {
		return fmt.Errorf("no cluster is created unless the purge can run: %w", err)
	}
	if err := checkAccount(ctx, program, scene); err != nil {
		return err
	}
	if err := purgeAtTeardown(ctx, program, scene); err != nil {
		return err
	}
	return createAWSIdentity(ctx, scene, credentials)
}

// awsCredentials reads the usual environment variables, and returns their values under the keys of the provider's Secret.
func awsCredentials() (map[string]any, error) {
	credentials := map[string]any{}
	var missing []string
	for key, variable := range map[string]string{
		"AccessKeyID": "AWS_ACCESS_KEY_ID", "SecretAccessKey": "AWS_SECRET_ACCESS_KEY", "SessionToken": "AWS_SESSION_TOKEN",
	} {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			credentials[key] = value
		} else if key != "SessionToken" {
			missing = append(missing, variable)
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		return nil, fmt.Errorf("the environment lacks %s; nothing was created", strings.Join(missing, " and "))
	}
	return credentials, nil
}

// createAWSIdentity creates an identity that is named after the scenario's namespace. Only that namespace can use it.
func createAWSIdentity(ctx context.Context, scene *hook.Scene, credentials map[string]any) error {
	name, system := scene.Namespace, kcmNamespace(scene)
	secret := kube.NewObject(kube.Secret, system, name)
	secret.Object["stringData"] = credentials
	identity := kube.NewObject(capi.AWSIdentity, "", name)
	identity.Object["spec"] = map[string]any{"secretRef": name, "allowedNamespaces": map[string]any{"list": []any{scene.Namespace}}}
	// The kcm manager copies this ConfigMap's content into each new cluster. AWS needs no content, but the ConfigMap must exist.
	resources := kube.NewObject(kube.KindOf("v1", "ConfigMap"), system, name+"-resource-template")
	resources.SetAnnotations(map[string]string{"projectsveltos.io/template": "true"})
	for _, object := range []*kube.Object{secret, identity, resources} {
		object.SetLabels(scene.Labels)
		// Add the label that the kcm manager puts on its own objects.
		kube.AddLabels(object, map[string]string{"k0rdent.mirantis.com/component": kcm})
		scene.AfterTeardown(func(ctx context.Context) error { return scene.Client.Delete(ctx, object) })
		if _, err := scene.Client.Create(ctx, object); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("cannot create %s; is kcm in the scenario's needs? %w", kube.Describe(object), err)
		}
	}
	return nil
}

// credentialLife is how long AWS credentials must stay valid: long enough to create, delete and purge a hosted cluster and its host.
const credentialLife = 4 * time.Hour

// checkExpiry returns an error if the AWS session may expire while a cluster exists, because nothing could delete the cluster after that.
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

// checkAccount runs the purge program to check that the account is ready for one more cluster.
func checkAccount(ctx context.Context, program string, scene *hook.Scene) error {
	region := param[string](scene, "aws", "region")
	if _, err := cache.Output(exec.CommandContext(ctx, program, "--check-account", "--region="+region)); err != nil {
		return fmt.Errorf("nothing was created: %w", err)
	}
	return nil
}

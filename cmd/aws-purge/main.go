// Command awspurge removes what one cluster left in one region of AWS.
//
// It is a module of its own, so that the suite does not build the AWS SDK.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "awspurge:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("awspurge", flag.ContinueOnError)
	flags.SetOutput(out)
	name := flags.String("cluster-name", "", "the cluster whose resources are deleted")
	region := flags.String("region", "", "the AWS region; the default comes from AWS_REGION or the AWS profile")
	confirm := flags.Bool("confirm", false, "delete the resources; without this flag, only the plan is printed")
	expectNothing := flags.Bool("expect-nothing", false, "with --confirm, fail after deleting if there was anything to delete")
	check := flags.Bool("check-account", false, "only check that the account is ready for one more cluster, and delete nothing")
	timeout := flags.Duration("patience", 10*time.Minute, "how long to wait for each kind of resource")
	pause := flags.Duration("pause", 2*time.Second, "the initial delay between retries, which doubles at most three times")
	if err := flags.Parse(args); err != nil {
		return err
	}
	cluster, err := parseCluster(*name)
	switch {
	case *check && (*confirm || *name != ""):
		return errors.New("--check-account cannot be combined with --cluster-name or --confirm")
	case err != nil && !*check:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *expectNothing && !*confirm:
		return errors.New("--expect-nothing needs --confirm")
	case *timeout <= 0 || *pause <= 0:
		return errors.New("--patience and --pause must be above zero")
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(*region), config.WithRetryer(func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = 8
			o.RateLimiter = ratelimit.None
			o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return backoff(*pause, attempt-1), nil })
		})
	}))
	if err != nil {
		return err
	}
	if settings.Region == "" {
		return errors.New("no region: set AWS_REGION, or give --region")
	}
	if *check {
		return checkAccount(ctx, settings)
	}
	fmt.Fprintf(out, "cluster %s in %s\n", cluster, settings.Region)
	a := newAccount(settings, cluster)
	p := &purge{resourceTypes: a.resourceTypes(), machinesIn: a.machinesIn, cluster: cluster, out: out, timeout: *timeout, pause: *pause, sleep: time.Sleep}
	err = p.run(ctx, *confirm)
	if *expectNothing {
		err = errors.Join(err, p.leaks())
	}
	return err
}

# This file must work with the tools of macOS: GNU make 3.81, bash 3.2, and the BSD sed and awk.

# ARGS goes to the suite, and RUN selects scenarios, as in: make run RUN=kueue/quota ARGS=--seed=3
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/seatrial
ARTIFACTS ?= $(CURDIR)/artifacts
SEEDS ?= 50
RUN ?=
EDGES ?= kubernetes kueue ray
CLOCK ?=
KCM ?= v1.11.0
ARGS ?=
# The timeout of each go test. A CI job needs a longer one, so that a run which hangs still writes its report.
TEST_TIMEOUT ?= 3h

# Built from its own go.mod, so that a module which imports Seatrial does not inherit it.
GOTESTSUM = go run gotest.tools/gotestsum@v1.13.0 --junitfile $(ARTIFACTS)/junit-$@.xml
SUITE = ./e2e -count=1 -timeout=$(TEST_TIMEOUT) -run 'TestScenarios/$(RUN)'
KUEUE = --config=testdata/profiles/kueue-v0.19.2.yaml
VOLCANO = --config=testdata/profiles/volcano-v1.14.1.yaml
LISTENERS = go test -count=1 -timeout=30m ./internal/tests/selftest -run TestTheBuiltInControllersAnswerNoOtherUser

.PHONY: help run list lint-scenarios test test-unit test-sim faults test-shapes test-seeds test-race test-strict test-restricted \
	test-real test-reported test-clocks test-check test-replay test-volcano test-volcano-check test-kai test-edges test-kcm test-explore test-explore-described \
	test-real-all test-real-suite test-real-variants test-kind test-workloads bench bench-replay lint generate dist aws-purge

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: ## Run the scenarios, in simulation unless ARGS names a target
	go test $(SUITE) -v -args $(ARGS)

list: ## List the scenarios
	@go test $(SUITE) -v -args --list $(ARGS)

lint-scenarios: ## Check scenarios, components and profiles without a cluster
	@go test $(SUITE) -v -args --lint $(ARGS)

test: test-unit test-sim faults test-shapes test-strict test-restricted ## Run all tests that need neither a real controller nor Docker

test-unit: ## Test the suite itself, and the AWS purge
	$(GOTESTSUM) -- -timeout=30m ./internal/...
	go -C cmd/aws-purge test ./...

test-sim: ## Run the scenarios in simulation
	$(GOTESTSUM) -- -short $(SUITE) -args --artifacts=$(ARTIFACTS)/$@ $(ARGS)

faults: ## Show that each scenario fails under the faults that it claims to catch
	go test -short $(SUITE) -v -args --faults --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-shapes: ## Run the YuniKorn scenarios on each shape of cluster
	for shape in testdata/profiles/shapes/*.yaml; do \
		go test -short ./e2e -count=1 -run TestScenarios/yunikorn -args --config=$$shape --artifacts=$(ARTIFACTS)/$@ || exit; \
	done

test-strict: ## Run the ingress table under the strict rule
	go test -short ./e2e -count=1 -run TestScenarios/ray/ingress -args --config=testdata/profiles/ray-strict.yaml --artifacts=$(ARTIFACTS)/$@

test-restricted: ## Run the scenarios in simulation, in namespaces that enforce the Pod Security standard restricted
	go test -short ./e2e -count=1 -args --scenarios=testdata/restricted --config=testdata/profiles/restricted.yaml --artifacts=$(ARTIFACTS)/$@-in-force
	go test -short $(SUITE) -args --config=testdata/profiles/restricted.yaml --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-seeds: ## Run the simulation with SEEDS seeds
	for seed in $$(seq $(SEEDS)); do go test -short $(SUITE) -args --seed=$$seed --artifacts=$(ARTIFACTS)/$@ $(ARGS) || exit; done

test-race: ## Run the suite's tests and the simulation under the race detector
	go test -race -timeout=60m ./internal/... ./e2e

test-real: RUN = ^(kueue|ray)$$
test-real: ## Run scenarios on the local cluster, with real Kueue, KubeRay and AppWrapper
	$(GOTESTSUM) -- $(SUITE) -args --real=kueue --real=kuberay --real=appwrapper $(KUEUE) --artifacts=$(ARTIFACTS)/$@ $(ARGS)
	SEATRIAL_CONTROLLERS='kueue kuberay appwrapper' $(LISTENERS)
	SEATRIAL_KUEUE=real go test -count=1 -timeout=30m ./internal/tests/selftest -run TestAFeatureFromAGitURLRunsOnRealKueue

test-reported: RUN = ^kueue$$/^(fair-sharing-own-victims|provisioning-parameters|priority-restart|limit-range-limit-only|topology-finished-pods|elastic-preemption)$$
test-reported: ## Run the scenarios of six bugs that Kueue's users have reported
	$(GOTESTSUM) -- $(SUITE) -args --real=kueue $(KUEUE) --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-clocks: RUN = ^(kubernetes|kueue|ray)$$/^(quota|preemption|reclaim|restart|max-execution-time|pod-group|failed-job)$$
test-clocks: ## Compare the verdicts of some scenarios on the virtual clock and the wall clock. RUN=. selects all.
	SEATRIAL_CLOCKS='$(RUN)' $(GOTESTSUM) -- -count=1 -timeout=$(TEST_TIMEOUT) ./internal/tests/selftest -run TestBothClocksGiveTheSameVerdicts

test-check: ## Test seatrial check, with real Kueue. RUN selects tests.
	SEATRIAL_KUEUE=real $(GOTESTSUM) -- -count=1 -timeout=1h -parallel=2 ./internal/tests/selftest -run 'TestCheck($(RUN))'

test-replay: ## Test seatrial replay and seatrial record, with real Kueue. RUN selects tests.
	SEATRIAL_KUEUE=real $(GOTESTSUM) -- -count=1 -timeout=1h -parallel=3 ./internal/tests/selftest -run 'TestReplay($(RUN))'

test-volcano: ## Run Volcano's scenarios on the local cluster. RUN selects among them.
	$(GOTESTSUM) -- ./e2e -count=1 -timeout=$(TEST_TIMEOUT) -run 'TestScenarios/^volcano$$/$(RUN)' -args --real=volcano $(VOLCANO) --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-volcano-check: ## Test seatrial check and seatrial replay, with real Volcano. RUN selects tests.
	SEATRIAL_VOLCANO=real $(GOTESTSUM) -- -count=1 -timeout=1h -parallel=2 ./internal/tests/selftest -run 'TestVolcano($(RUN))'

test-kai: ## Run the scenarios of testdata/kai, a component whose operator creates its controllers
	$(GOTESTSUM) -- $(SUITE) -args --scenarios=testdata/kai --real=kai --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-edges: ## Run the scenarios at the fakes' edges in simulation and on the local cluster, and compare. EDGES names the stacks, and CLOCK a clock.
	SEATRIAL_EDGES='$(EDGES)' SEATRIAL_EDGES_CLOCK='$(CLOCK)' $(GOTESTSUM) -- -count=1 -timeout=1h ./internal/tests/selftest -run TestEdgesOnTheLocalCluster

test-kcm: ## Validate the provisioning scenarios and fakes against kcm's CRDs. KCM is a version of its Go module, or the absolute path of a checkout.
	SEATRIAL_KCM='$(or $(KCM),$(error KCM is empty))' $(GOTESTSUM) -- -count=1 ./internal/fakes/capi -run TestScenariosPassWithObjectsThatUpstreamAccepts

test-explore: ## Explore real Kueue for a few seeded rounds, and compare its fake
	go test ./e2e -count=1 -timeout=1h -v -args --explore=kueue --real=kueue --seed=1 --budget=5m $(KUEUE) --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-explore-described: ## Explore a scheduler that has only a description, with and without a defect
	SEATRIAL_EXPLORE=real go test -count=1 -timeout=30m ./internal/tests/selftest -run TestTheExplorerNeedsOnlyADescription

test-real-all: test-real-suite test-real-variants ## Run all that needs real controllers and no pod that runs

test-real-suite: ## Run all scenarios on the local cluster
	$(GOTESTSUM) -- $(SUITE) -args --real=all --config=testdata/profiles/mcad-v1.40.0.yaml $(KUEUE) $(VOLCANO) --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-real-variants: ## Run Kueue's and Ray's scenarios on Kueue v0.17.8, the ingress table under the strict rule, the defects and MCAD's edges
	go test ./e2e -count=1 -timeout=1h -run 'TestScenarios/^(kueue|ray)$$' -args --real=all --config=testdata/profiles/kueue-v0.17.8.yaml --skip-labels=kueue=v0.19 \
		--artifacts=$(ARTIFACTS)/$@-kueue-v0.17.8
	go test ./e2e -count=1 -timeout=1h -run TestScenarios/ray/ingress -args --real=all --config=testdata/profiles/ray-strict.yaml \
		--artifacts=$(ARTIFACTS)/$@-strict
	go test ./e2e -count=1 -timeout=1h -args --real=all --scenarios=testdata/defects --config=testdata/defects/profile.yaml \
		--artifacts=$(ARTIFACTS)/$@-defects
	for crash in killed=create:jobs:1 unanswered=create:jobs:1:lost; do \
		go test ./e2e -count=1 -run TestScenarios/mcad-dispatch/$${crash%=*} -args --real=mcad --crash=mcad --crash-at=$${crash#*=} \
			--scenarios=testdata/crashes --config=testdata/crashes/known-failures.yaml --artifacts=$(ARTIFACTS)/$@-$${crash%=*} || exit; \
	done
	for crash in command/lost=delete:commands:1:lost command/interrupted=patch:pods:1 eviction=update:pods/status:1:lost; do \
		go test ./e2e -count=1 -run TestScenarios/volcano-$${crash%=*} -args --real=volcano --crash=volcano --crash-at=$${crash#*=} \
			--scenarios=testdata/crashes --config=testdata/crashes/known-failures.yaml --artifacts=$(ARTIFACTS)/$@-volcano-$${crash%=*} || exit; \
	done
	SEATRIAL_CONTROLLERS=mcad $(LISTENERS)
	$(MAKE) test-edges EDGES=mcad
	$(MAKE) test-edges CLOCK=wall

test-kind: PROFILES = $(addprefix --config=testdata/profiles/,kind.yaml $(MCAD) mcad-v1.40.0.yaml yunikorn-1.9.0.yaml) $(KUEUE) $(VOLCANO)
test-kind: MCAD = $(and $(shell docker images --quiet mcad-controller:v1.40.0),$(shell docker images --quiet mcad-controller:v1.36.0),kind-mcad.yaml)
test-kind: ## Run the scenarios on KinD (needs Docker)
	$(GOTESTSUM) --format=standard-verbose -- $(SUITE) -parallel=3 -args --kind $(PROFILES) --artifacts=$(ARTIFACTS)/$@ $(ARGS)

test-workloads: RUN = ./^(mnist|lost-head)
test-workloads: ## Train MNIST in pods that run their programs, and then see each training miss a threshold (installs PyTorch and Ray)
	$(GOTESTSUM) -- $(SUITE) -args --run-pods --artifacts=$(ARTIFACTS)/$@ $(ARGS)
	SEATRIAL_WORKLOADS='$(RUN)' go test -count=1 -timeout=1h ./internal/tests/selftest -run TestTrainingMissesAnUnreachableThreshold

bench: ## Measure the speed and memory ratios
	go test ./internal/tests/selftest -run '^$$' -bench 'OneScenario|WholeSuite|Kept|FromNothing|Chainsaw' -benchtime=3x -timeout=2h
	go test ./internal/tests/selftest -run '^$$' -bench 'ManyWorkloads|ScenariosOnBothClocks|ExplorerOnBothClocks|Check' -benchtime=1x -timeout=2h

bench-replay: ## Measure a replay's speed and memory. Without TRACE, QUEUES and PROFILE, it plays a generated trace. RUN selects a part.
	SEATRIAL_TRACE='$(abspath $(TRACE))' SEATRIAL_QUEUES='$(abspath $(QUEUES))' SEATRIAL_PROFILE='$(abspath $(PROFILE))' \
		go test ./internal/tests/selftest -run '^$$' -bench 'Replay'/'$(RUN)' -benchtime=1x -timeout=3h

lint: ## Run the linters and type checkers (installs them; needs micromamba)
	.ci/lint $(CACHE)

generate: ## Rewrite the JSON Schemas, the table of fakes and the example trace
	go test ./internal/tests/manual -count=1 -run TestGeneratedFilesAreCurrent -args -write

dist: ## Build the command dist/seatrial, which holds the scenarios
	go build -ldflags='-s -w' -o dist/seatrial ./cmd/seatrial

# A variable that was left in the environment must neither choose a cluster nor confirm its purge.
given = $(if $(filter command line,$(origin $(1))),$(value $(1)))
unexport CLUSTER_NAME CONFIRM
override PURGED_CLUSTER := $(call given,CLUSTER_NAME)
export PURGED_CLUSTER

aws-purge: ## List what CLUSTER_NAME left in AWS; with CONFIRM=yes, delete it
	@test -n "$$PURGED_CLUSTER" || { echo "name the cluster on make's command line: make aws-purge CLUSTER_NAME=NAME" >&2; exit 2; }
	go -C cmd/aws-purge run . --cluster-name="$$PURGED_CLUSTER" $(if $(filter yes,$(call given,CONFIRM)),--confirm)

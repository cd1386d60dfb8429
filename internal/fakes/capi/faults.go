package capi

import "github.com/seatrial-k8s/seatrial/internal/sim"

var (
	providerMissing = &sim.Fault{Name: "provider-missing", Description: "The last of the providers is never installed."}
	providerDown    = &sim.Fault{Name: "provider-unavailable", Description: "The last of the providers has a Deployment, but no pod of it runs."}
	silentCluster   = &sim.Fault{Name: "silent-cluster", Description: "A Cluster reaches the phase Provisioned and reports no condition."}
	noWorkers       = &sim.Fault{Name: "no-workers", Description: "A MachineDeployment makes no Machines, and the Cluster calls itself ready."}
	workerNotReady  = &sim.Fault{Name: "worker-never-joins", Description: "A worker's node never joins, and the Cluster calls itself ready."}
	machineFails    = &sim.Fault{Name: "machine-fails", Description: "Every Machine fails for good as it boots."}
	planeNotReady   = &sim.Fault{Name: "control-plane-not-ready", Description: "The control plane's own object never turns ready, though the Cluster does."}
	staleKubeconfig = &sim.Fault{Name: "stale-kubeconfig", Description: "The new cluster does not accept the credentials in its Secret."}
	volumeUnbound   = &sim.Fault{Name: "volume-never-binds", Description: "The new cluster has no default StorageClass, so a claim stays pending."}
	volumeSurvives  = &sim.Fault{
		Name: "volume-survives", Description: "cleanupOnDeletion deletes the claims but does not wait for their volumes, which outlive the cluster.",
		Upstream: "kcm before December 2025 left CSI volumes behind",
	}
	volumeOutlivesClaim = &sim.Fault{Name: "volume-outlives-claim", Description: "A running cluster never removes the volume of a deleted claim."}
	hostedNoAddress     = &sim.Fault{
		Name: "hosted-service-gets-no-address", Description: "In a hosted cluster the cloud controller has no node to run on, so no Service gets an address.",
		Upstream: "kcm issue 290",
	}
	infrastructureFirst = &sim.Fault{
		Name: "infrastructure-goes-first", Description: "The infrastructure object is removed before the Machines, whose deletion then hangs.",
		Upstream: "kcm before its blocking finalizer of 2024",
	}
	orphanMachines     = &sim.Fault{Name: "orphan-machines", Description: "A deleted Cluster goes and leaves its Machines."}
	orphanControlPlane = &sim.Fault{Name: "orphan-control-plane", Description: "A deleted Cluster goes and leaves its control plane."}
	unfinishedStays    = &sim.Fault{Name: "unfinished-cluster-stays", Description: "A Cluster that is deleted before it is ready is never removed."}

	balancerHoldsVPC = &sim.Fault{
		Name:        "load-balancer-holds-vpc",
		Description: "Neither the manager nor the provider removes the load balancer of a Service in a deleted cluster, and it holds the VPC.",
		Upstream:    "kcm issue 152",
	}
	balancerOutlivesService = &sim.Fault{
		Name: "load-balancer-outlives-service", Description: "The load balancer of a deleted Service is never removed, and later holds the VPC.",
	}
	networkNeverReady = &sim.Fault{Name: "network-never-ready", Description: "An AzureCluster never turns ready."}
)

// clusterAPIFaults are the manager's faults that need the fake of Cluster API.
var clusterAPIFaults = []*sim.Fault{silentCluster, noWorkers, infrastructureFirst, orphanMachines, orphanControlPlane, unfinishedStays}

var managerFaults = []*sim.Fault{
	providerMissing, providerDown, silentCluster, noWorkers, workerNotReady, machineFails, planeNotReady, staleKubeconfig,
	volumeUnbound, volumeSurvives, volumeOutlivesClaim, hostedNoAddress, infrastructureFirst, orphanMachines, orphanControlPlane, unfinishedStays,
}

package check

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// demand is an amount of one resource, and the nodes that may give it.
type demand struct {
	amount int64
	nodes  []string
}

// assign gives each demand as much as the nodes allow without taking from an earlier one. It returns what each gets of each node.
// An earlier demand moves to other nodes where that makes room, so this is a maximum flow.
func assign(demands []demand, free map[string]int64) []map[string]int64 {
	free = maps.Clone(free)
	got := make([]map[string]int64, len(demands))
	for i, d := range demands {
		got[i] = map[string]int64{}
		for missing := d.amount; missing > 0; {
			moves := findMoves(demands[:i+1], got, free)
			if moves == nil {
				break
			}
			amount := min(missing, free[moves[0].to])
			for _, m := range moves[:len(moves)-1] {
				amount = min(amount, got[m.demand][m.from])
			}
			for _, m := range moves {
				got[m.demand][m.to] += amount
				if m.from != "" {
					got[m.demand][m.from] -= amount
				}
			}
			free[moves[0].to] -= amount
			missing -= amount
		}
	}
	return got
}

// move has a demand take more of one node, and give up as much of another.
type move struct {
	demand   int
	from, to string
}

// findMoves returns the shortest chain that makes room for the last demand, or nil. It begins at a node with room, and ends with that demand.
func findMoves(demands []demand, got []map[string]int64, free map[string]int64) []move {
	last := len(demands) - 1
	leaves := map[int]string{last: ""}
	takenBy := map[string]int{}
	for queue := []int{last}; len(queue) > 0; queue = queue[1:] {
		for _, node := range demands[queue[0]].nodes {
			if _, seen := takenBy[node]; seen {
				continue
			}
			takenBy[node] = queue[0]
			if free[node] > 0 {
				var moves []move
				for ; node != ""; node = leaves[takenBy[node]] {
					moves = append(moves, move{demand: takenBy[node], from: leaves[takenBy[node]], to: node})
				}
				return moves
			}
			for other := range demands {
				if _, seen := leaves[other]; !seen && got[other][node] > 0 {
					leaves[other] = node
					queue = append(queue, other)
				}
			}
		}
	}
	return nil
}

func hostOf(node capacity.Node) string { return node.Labels[corev1.LabelHostname] }

// place spreads the rows' nominal quotas over the nodes, and returns what each row gets of each host.
// Where they do not all fit, the smaller quotas come first.
func place(rows []*row, nodes []capacity.Node) map[*row]map[string]capacity.Amounts {
	placed := map[*row]map[string]capacity.Amounts{}
	resources := capacity.Amounts{}
	for _, r := range rows {
		placed[r] = map[string]capacity.Amounts{}
		resources.Add(r.nominal, 1)
	}
	// Devices come first, so that CPU and memory can go into the same pods.
	for _, name := range slices.Backward(resourcesOf(resources)) {
		free := map[string]int64{}
		for _, node := range nodes {
			free[hostOf(node)] += node.Free[name] / unitOf(name)
		}
		ordered := slices.SortedStableFunc(slices.Values(rows), func(a, b *row) int { return cmp.Compare(a.nominal[name], b.nominal[name]) })
		var demands []demand
		for _, r := range ordered {
			var used, others []string
			for _, node := range r.nodes {
				if placed[r][hostOf(node)] != nil {
					used = append(used, hostOf(node))
				} else {
					others = append(others, hostOf(node))
				}
			}
			demands = append(demands, demand{amount: r.nominal[name] / unitOf(name), nodes: append(used, others...)})
		}
		for i, got := range assign(demands, free) {
			for host, units := range got {
				if units > 0 {
					placed[ordered[i]][host] = sum(placed[ordered[i]][host], capacity.Amounts{name: units * unitOf(name)})
				}
			}
		}
	}
	return placed
}

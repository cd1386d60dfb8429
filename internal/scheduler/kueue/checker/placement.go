package checker

import "maps"

// demand is an amount of one resource, and the nodes that can supply it.
type demand struct {
	amount int64
	nodes  []string
	// perNode is the preferred maximum on one node, or zero for no maximum. assign exceeds it if the demand cannot be met otherwise.
	perNode int64
}

// assign meets each demand as far as the nodes allow, without reducing an earlier one. It returns the amounts of each demand by node.
// Earlier demands are moved to other nodes if that makes room, so the result is a maximum flow.
func assign(demands []demand, free map[string]int64) []map[string]int64 {
	free = maps.Clone(free)
	got := make([]map[string]int64, len(demands))
	for i, d := range demands {
		got[i] = map[string]int64{}
		missing := d.amount
		for _, limit := range []int64{d.perNode, d.amount} {
			for _, node := range d.nodes {
				if amount := min(missing, limit, free[node]); amount > 0 {
					got[i][node], free[node], missing = got[i][node]+amount, free[node]-amount, missing-amount
				}
			}
		}
		for missing > 0 && anyFree(free) {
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

func anyFree(free map[string]int64) bool {
	for _, amount := range free {
		if amount > 0 {
			return true
		}
	}
	return false
}

// move shifts a part of a demand from one node to another.
type move struct {
	demand   int
	from, to string
}

// findMoves returns the shortest chain of moves that makes room for the last demand, or nil.
// The first move goes to a node with free room, and the final move belongs to the last demand.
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

// Package fairshare divides a limited amount, such as the bytes of a comment.
package fairshare

import "slices"

// Divide gives each need as much as any other gets, or all that it asks for if that is less.
func Divide(total int, needs []int) []int {
	smallestFirst := make([]int, len(needs))
	for i := range smallestFirst {
		smallestFirst[i] = i
	}
	slices.SortStableFunc(smallestFirst, func(a, b int) int { return needs[a] - needs[b] })
	shares := make([]int, len(needs))
	left := max(total, 0)
	for served, i := range smallestFirst {
		shares[i] = min(needs[i], left/(len(needs)-served))
		left -= shares[i]
	}
	return shares
}

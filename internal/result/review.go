package result

// The reasons why a changed value was not compared with the previewed one.
const (
	IsSecret   = "secret"
	WasUnknown = "unknown"
	IsVolatile = "volatile"
	MayDiffer  = "may-differ"
)

// Review is how an up that has passed require-previewed compared with the previews.
type Review struct {
	// Pulls are the pull requests whose previews were used.
	Pulls []int `json:"pullRequests"`
	// NotCompared are the changes of which only the path is known to have been previewed.
	NotCompared []Uncompared `json:"notCompared,omitempty"`
	// Late are the URNs of the changes that no preview could show.
	Late []string `json:"late,omitempty"`
	// Provisional are the URNs of the changes that have passed only because the preview was provisional.
	Provisional []string `json:"provisional,omitempty"`
}

// Uncompared is a changed value that could not be compared.
type Uncompared struct {
	URN  string `json:"urn"`
	Path string `json:"path"`
	Why  string `json:"why"`
}

// AddReview adds the review of one more round.
func (r *Result) AddReview(round Review) {
	if r.Review == nil {
		r.Review = &Review{Pulls: []int{}}
	}
	r.Review.Pulls = union(r.Review.Pulls, round.Pulls)
	r.Review.NotCompared = union(r.Review.NotCompared, round.NotCompared)
	r.Review.Late = union(r.Review.Late, round.Late)
	r.Review.Provisional = union(r.Review.Provisional, round.Provisional)
}

func union[T comparable](list, more []T) []T {
	isListed := map[T]bool{}
	for _, item := range list {
		isListed[item] = true
	}
	for _, item := range more {
		if !isListed[item] {
			list = append(list, item)
			isListed[item] = true
		}
	}
	return list
}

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

// Acceptance is a refusal that a code has lifted.
type Acceptance struct {
	Gate string `json:"gate"`
	Code string `json:"code"`
	// By is who has started the run, or "" outside a workflow.
	By string `json:"by,omitempty"`
	// Refused names each change or commit.
	Refused []string `json:"refused"`
}

func (a Acceptance) String() string {
	by := ""
	if a.By != "" {
		by = " by " + a.By
	}
	return "Accepted" + by + " against " + a.Gate + ": " + Few(a.Refused)
}

// WayOut says how to accept all of a step's refusals.
type WayOut struct {
	// Codes are separated by spaces.
	Codes string `json:"codes"`
	// Advice is a sentence that leads to Line, which is to be pasted.
	Advice string `json:"advice"`
	Line   string `json:"line"`
	// Input is what the workflow's step has to have for that, or "" outside a workflow.
	Input string `json:"input,omitempty"`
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

package pulumi

import "strings"

// DefaultOrganization is the only organization of a self-managed backend.
const DefaultOrganization = "organization"

// stackName is a stack's name in its three parts. The organization is "" where it is the default one.
type stackName struct{ organization, project, stack string }

// parseName reads "stack", "organization/stack" or "organization/project/stack".
func parseName(ownProject, name string) stackName {
	parts := strings.Split(name, "/")
	parsed := stackName{project: ownProject, stack: parts[len(parts)-1]}
	if len(parts) > 1 && parts[0] != DefaultOrganization {
		parsed.organization = parts[0]
	}
	if len(parts) > 2 {
		parsed.project = parts[1]
	}
	return parsed
}

// FullName is the same for "dev" and "organization/project/dev".
func FullName(ownProject, name string) string {
	parsed := parseName(ownProject, name)
	return strings.TrimPrefix(parsed.organization+"/"+parsed.project+"/"+parsed.stack, "/")
}

// MayBeSameOrganization is false only for two stack names that each name an organization, and not the same.
func MayBeSameOrganization(a, b string) bool {
	ofA := parseName("", a).organization
	ofB := parseName("", b).organization
	return ofA == "" || ofB == "" || strings.EqualFold(ofA, ofB)
}

// OrganizationOf is the one that a stack's name gives, or "".
func OrganizationOf(name string) string { return parseName("", name).organization }

// ShortName is the last part of a stack's name.
func ShortName(name string) string { return parseName("", name).stack }

// ProjectOf is the project in a full name such as "organization/project/stack", or "".
func ProjectOf(name string) string { return parseName("", name).project }

// SiblingName names another stack of the same project. A bare name stays in the organization of own.
func SiblingName(own, other string) string {
	if strings.Contains(other, "/") {
		return other
	}
	qualifier := own[:strings.LastIndexByte(own, '/')+1]
	return qualifier + other
}

// NameAsReadBy spells a stack reference so that it means the same wherever the reader's own name does.
func NameAsReadBy(reader, reference string) string {
	organization, stack, _ := strings.Cut(reference, "/")
	isInReadersProject := stack != "" && ProjectOf(reference) == ""
	if isInReadersProject && ProjectOf(reader) != "" {
		return organization + "/" + ProjectOf(reader) + "/" + stack
	}
	return SiblingName(reader, reference)
}

package plugin

import (
	"net/url"
	"strings"
)

const gitScheme = "git://"

// Downloadable reports whether the plugin comes as an archive. Only the CLI can install one from git.
func (s Spec) Downloadable() bool { return !strings.HasPrefix(s.Server, gitScheme) }

// gitFolderName stands for the plugin's name in the folder of a plugin from git. The CLI makes it from the address.
func gitFolderName(server string) string {
	address := normalGitAddress(strings.TrimPrefix(server, gitScheme))
	return strings.ReplaceAll(address, "/", "_")
}

// normalGitAddress spells an address without a scheme as the CLI does: HOST/OWNER/REPO.git, and then any folder
// within the repository. One that the CLI cannot take apart stays as it is.
func normalGitAddress(address string) string {
	parsed, err := url.Parse("https://" + address)
	if err != nil {
		return address
	}
	switch parsed.Hostname() {
	case "dev.azure.com":
		return address
	case "gist.github.com":
		parts := strings.Split(strings.Trim(parsed.Path, "/"), "/")
		if len(parts) != 2 {
			return address
		}
		return parsed.Host + "/" + strings.TrimSuffix(parts[1], ".git") + ".git"
	}
	repository, folder, found := splitRepository(strings.TrimPrefix(parsed.Path, "/"))
	if !found {
		return address
	}
	normal := hostWithUser(parsed) + "/" + repository
	if folder != "" {
		normal += "/" + folder
	}
	return normal
}

// splitRepository ends the repository at the last ".git" in path, or else after the first two segments.
func splitRepository(path string) (repository, folder string, found bool) {
	segments := strings.Split(path, "/")
	if len(segments) < 2 {
		return "", "", false
	}
	suffix := strings.LastIndex(path, ".git")
	if suffix >= 0 {
		end := suffix + len(".git")
		return path[:end], strings.Trim(path[end:], "/"), true
	}
	if segments[0] == "" || segments[1] == "" {
		return "", "", false
	}
	repository = segments[0] + "/" + segments[1] + ".git"
	folder = strings.Join(segments[2:], "/")
	return repository, strings.TrimSuffix(folder, "/"), true
}

func hostWithUser(parsed *url.URL) string {
	if parsed.User == nil {
		return parsed.Host
	}
	user := parsed.User.Username()
	password, hasPassword := parsed.User.Password()
	if hasPassword {
		user += ":" + password
	}
	return user + "@" + parsed.Host
}

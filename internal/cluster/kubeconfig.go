package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/seatrial-k8s/seatrial/internal/redact"
)

// loadKubeconfig finds the cluster by kubectl's rules, and returns the name of its context too.
// It adds the context's credentials to the secrets. Its errors quote no other part of a kubeconfig that could be a credential.
func (c Existing) loadKubeconfig() (_ *rest.Config, contextName string, _ error) {
	if c.Kubeconfig == "" && isContents(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) {
		return nil, "", errors.New("$KUBECONFIG takes a path, and holds what looks like the contents of a file; save them to a file, and name that")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	for _, file := range rules.GetLoadingPrecedence() {
		if err := checkSyntax(file); err != nil {
			return nil, "", err
		}
	}
	merged, err := rules.Load()
	if err != nil {
		return nil, "", err
	}
	contextName = cmp.Or(c.Context, merged.CurrentContext)
	var config *rest.Config
	if chosen := merged.Contexts[contextName]; chosen != nil {
		secrets := cmp.Or(c.Secrets, &redact.Secrets{})
		hideUser(secrets, merged.AuthInfos[chosen.AuthInfo])
		err = hideURLs(secrets, merged.Clusters[chosen.Cluster])
	}
	if err == nil {
		config, err = clientcmd.NewNonInteractiveClientConfig(*merged, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	}
	if err != nil {
		return nil, "", fmt.Errorf("the kubeconfig's context %q: %w", contextName, err)
	}
	return config, contextName, nil
}

// isContents reports whether a value that should be a list of paths holds the contents of a file instead.
func isContents(list string) bool {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil && filepath.Base(path) != string(filepath.Separator)
	}
	return redact.LooksLikeContents(list) && !slices.ContainsFunc(filepath.SplitList(list), exists)
}

var yamlLine = regexp.MustCompile(`yaml: line (\d+):`)

// checkSyntax returns an error if a kubeconfig is malformed. The error has only the line number, because the parser's message may quote a token.
func checkSyntax(file string) error {
	_, err := clientcmd.LoadFromFile(file)
	if _, isPathError := errors.AsType[*fs.PathError](err); err == nil || isPathError {
		return nil
	}
	if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
		file += ":" + line[1]
	}
	return fmt.Errorf("%s: this is not a valid kubeconfig; kubectl config view says why, and may print its credentials", file)
}

func hideUser(secrets *redact.Secrets, user *clientcmdapi.AuthInfo) {
	if user == nil {
		return
	}
	for _, credential := range []string{user.Token, user.Password, string(user.ClientKeyData)} {
		secrets.Add(credential)
	}
	for _, path := range []string{user.ClientKey, user.TokenFile} {
		if isContents(path) {
			secrets.Add(path)
		}
	}
	if user.AuthProvider != nil {
		for key, value := range user.AuthProvider.Config {
			if redact.IsCredentialName(key) {
				secrets.Add(value)
			}
		}
	}
}

// userInURL matches an address up to the end of its user and password. A server's address needs no scheme.
var userInURL = regexp.MustCompile(`^(\w+://)?[^/]*@`)

// hideURLs adds the passwords in the cluster's URLs to the secrets. It rejects an invalid URL, because client-go would print it with its password.
func hideURLs(secrets *redact.Secrets, cluster *clientcmdapi.Cluster) error {
	if cluster == nil {
		return nil
	}
	for field, address := range map[string]string{"server": cluster.Server, "proxy-url": cluster.ProxyURL} {
		if !hasScheme.MatchString(address) {
			address = "//" + address
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" && address != "//" {
			return fmt.Errorf("its %s is not a valid URL; a password in it must be percent-encoded", field)
		}
		password, hasPassword := parsed.User.Password()
		if !hasPassword {
			// A user name without a password is a token.
			password = parsed.User.Username()
		}
		secrets.Add(password)
		secrets.AddURLPasswords(address)
	}
	return nil
}

var hasScheme = regexp.MustCompile(`^\w+://`)

// withoutUser returns an address without its user and password.
func withoutUser(address string) string { return userInURL.ReplaceAllString(address, "$1") }

package testlab

import (
	"encoding/json"
	"net/http"
)

// UseKeyService has the job's new stacks encrypted with a key service, and takes its passphrase. That stands in for Vault's
// transit engine, and hands a key back as its own ciphertext. NewVault starts the real one.
func (j *Job) UseKeyService() {
	answerWith := func(from, to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var given map[string]string
			if err := json.NewDecoder(r.Body).Decode(&given); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			_ = json.NewEncoder(w).Encode(object{"data": object{to: given[from]}}) // The client reports an answer that is not whole.
		}
	}
	transit := http.NewServeMux()
	transit.Handle("/v1/transit/encrypt/", answerWith("plaintext", "ciphertext"))
	transit.Handle("/v1/transit/decrypt/", answerWith("ciphertext", "plaintext"))
	j.Env["VAULT_SERVER_URL"] = Serve(j.T, transit)
	j.SecretsProvider = "hashivault://shop"
	delete(j.Env, "PULUMI_CONFIG_PASSPHRASE")
}

package kube

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// IsRefusal reports whether an error means that the API server or a webhook rejected an object. It is false for a failure of the cluster.
func IsRefusal(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && !strings.Contains(err.Error(), "failed calling webhook") && status.Status().Code <= http.StatusInternalServerError
}

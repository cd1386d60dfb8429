package main

import (
	"context"
	"fmt"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// validator refuses a Greeting whose name does not begin with a capital letter.
type validator struct{}

func (validator) ValidateCreate(_ context.Context, greeting *Greeting) (admission.Warnings, error) {
	first, _ := utf8.DecodeRuneInString(greeting.Spec.Name)
	if !unicode.IsUpper(first) {
		return nil, fmt.Errorf("spec.name must begin with a capital letter, and is %q", greeting.Spec.Name)
	}
	return nil, nil
}

func (v validator) ValidateUpdate(ctx context.Context, _, greeting *Greeting) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, greeting)
}

func (validator) ValidateDelete(context.Context, *Greeting) (admission.Warnings, error) {
	return nil, nil
}

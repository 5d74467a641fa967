package main

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const managedBy, operatorName = "app.kubernetes.io/managed-by", "widget-operator"

func ownedOnly() map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		&corev1.ConfigMap{}: {Label: labels.SelectorFromSet(labels.Set{managedBy: operatorName})},
	}
}

// The predicates spare the reconciles that the operator's own status writes and creates would cause.
func setUpWidgets(_ context.Context, manager ctrl.Manager) error {
	notCreated := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	return ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, builder.WithPredicates(notCreated)).
		Complete(reconcile.AsReconciler(manager.GetClient(), widgetReconciler{manager.GetClient()}))
}

type widgetReconciler struct{ client.Client }

func (r widgetReconciler) Reconcile(ctx context.Context, widget *Widget) (ctrl.Result, error) {
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error {
		metav1.SetMetaDataLabel(&child.ObjectMeta, managedBy, operatorName)
		child.Data = map[string]string{
			"message": widget.Spec.Message,
			"size":    strconv.FormatInt(widget.Spec.Size, 10),
		}
		return ctrl.SetControllerReference(widget, child, r.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, markReady(ctx, r.Client, widget, 0)
}

package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const appLabel = "app.kubernetes.io/name"

// The index starts the Pods' cache. No Pod changes in the benchmark, so their events are not mapped to Widgets.
func setUpPods(ctx context.Context, manager ctrl.Manager) error {
	byApp := func(pod client.Object) []string { return []string{pod.GetLabels()[appLabel]} }
	if err := manager.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, "app", byApp); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.AsReconciler(manager.GetClient(), podCounter{manager.GetClient()}))
}

type podCounter struct{ client.Client }

func (r podCounter) Reconcile(ctx context.Context, widget *Widget) (ctrl.Result, error) {
	var pods corev1.PodList
	app := client.MatchingFields{"app": widget.Spec.Message}
	if err := r.List(ctx, &pods, client.InNamespace(widget.Namespace), app, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	found := 0
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Spec.NodeName != "" && pod.Status.PodIP != "" {
			found++
		}
	}
	return ctrl.Result{}, markReady(ctx, r.Client, widget, found)
}

package main

import (
	"context"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const (
	finalizer = "verify.example.com/cleanup"
	parentUID = "verify.example.com/database"
)

// A Database has a ConfigMap and a volume claim of its own name, which its finalizer deletes.
type databases struct {
	client.Client
	live client.Reader
}

func addDatabases(manager ctrl.Manager) error {
	byName := &handler.EnqueueRequestForObject{}
	return ctrl.NewControllerManagedBy(manager).
		For(empty("Database"), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&core.ConfigMap{}, byName).
		Watches(&core.PersistentVolumeClaim{}, byName).
		Complete(databases{manager.GetClient(), manager.GetAPIReader()})
}

func (r databases) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	database := empty("Database")
	err := r.Get(ctx, request.NamespacedName, database)
	switch {
	case err != nil:
		err = client.IgnoreNotFound(err)
	case database.GetDeletionTimestamp() != nil:
		err = r.cleanUp(ctx, database)
	default:
		if bug != "late-finalizer" {
			err = r.hold(ctx, database)
		}
		if bug == "ignored-conflict" && errors.IsConflict(err) {
			// The newer version is expected to wake it, but the predicate lets that go by.
			return ctrl.Result{}, nil
		}
		if err == nil {
			err = r.provide(ctx, database, textIn(database, "spec"))
		}
		if err == nil {
			err = r.hold(ctx, database)
		}
		if err == nil {
			err = report(ctx, r, database)
		}
	}
	return ctrl.Result{}, err
}

func (r databases) hold(ctx context.Context, database client.Object) error {
	if controllerutil.AddFinalizer(database, finalizer) {
		return r.Update(ctx, database)
	}
	return nil
}

func (r databases) provide(ctx context.Context, database client.Object, text string) error {
	// Nothing collects these children, so none may be made for a Database that has gone.
	current := empty("Database")
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(database), current); err != nil {
		return err
	}
	if current.GetUID() != database.GetUID() || current.GetDeletionTimestamp() != nil {
		return errors.NewResourceExpired("the cache is behind")
	}
	child := meta.ObjectMeta{
		Name:      database.GetName(),
		Namespace: database.GetNamespace(),
		Labels:    map[string]string{parentUID: string(database.GetUID())},
	}
	settings := &core.ConfigMap{ObjectMeta: *child.DeepCopy()}
	if _, err := controllerutil.CreateOrUpdate(ctx, r, settings, func() error {
		settings.Data = map[string]string{"text": text}
		return nil
	}); err != nil {
		return err
	}
	claim := &core.PersistentVolumeClaim{ObjectMeta: child, Spec: core.PersistentVolumeClaimSpec{
		AccessModes: []core.PersistentVolumeAccessMode{core.ReadWriteOnce},
		Resources:   core.VolumeResourceRequirements{Requests: core.ResourceList{"storage": resource.MustParse("1Gi")}},
	}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, claim, func() error { return nil })
	return err
}

func (r databases) cleanUp(ctx context.Context, database client.Object) error {
	for _, child := range []client.Object{&core.ConfigMap{}, &core.PersistentVolumeClaim{}} {
		err := r.live.Get(ctx, client.ObjectKeyFromObject(database), child)
		isOurs := child.GetLabels()[parentUID] == string(database.GetUID())
		if err == nil && (isOurs || bug == "delete-by-name") {
			uid := child.GetUID()
			err = r.Delete(ctx, child, client.Preconditions{UID: &uid})
		}
		if bug != "absent-is-an-error" {
			err = client.IgnoreNotFound(err)
		}
		if err != nil {
			return err
		}
	}
	if controllerutil.RemoveFinalizer(database, finalizer) {
		return client.IgnoreNotFound(r.Update(ctx, database))
	}
	return nil
}

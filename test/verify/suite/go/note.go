package main

import (
	"context"
	"log"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const written = "verify.example.com/written"

// A Note has one ConfigMap, which it owns.
type notes struct {
	client.Client
	reported map[types.NamespacedName]int64
}

func addNotes(manager ctrl.Manager) error {
	informer, err := manager.GetCache().GetInformer(context.Background(), empty("Note"))
	if err != nil {
		return err
	}
	if _, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: logDeletion}); err != nil {
		return err
	}
	controller := ctrl.NewControllerManagedBy(manager).For(empty("Note"))
	if bug != "unwatched-child" {
		controller = controller.Owns(&core.ConfigMap{})
	}
	return controller.Complete(notes{manager.GetClient(), map[types.NamespacedName]int64{}})
}

func logDeletion(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok && bug != "tombstone" {
		object = tombstone.Obj
	}
	log.Println("deleted", object.(client.Object).GetName())
}

func (r notes) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	note := empty("Note")
	child := &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: request.Name, Namespace: request.Namespace}}
	err := r.Get(ctx, request.NamespacedName, note)
	if errors.IsNotFound(err) && bug == "cleanup-on-event" {
		err = r.Delete(ctx, child)
	}
	if err != nil || note.GetUID() == "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if bug == "generated-name" {
		var found core.ConfigMapList
		if err := r.List(ctx, &found, client.InNamespace(request.Namespace), client.MatchingLabels{"note": request.Name}); err != nil {
			return ctrl.Result{}, err
		}
		child.Name, child.GenerateName = "", request.Name+"-"
		if len(found.Items) > 0 {
			child.Name = found.Items[0].Name
		}
	}
	if _, err := controllerutil.CreateOrUpdate(ctx, r, child, func() error { return r.fill(child, note) }); err != nil {
		return ctrl.Result{}, err
	}
	if bug == "remembered-name" && r.reported[request.NamespacedName] == note.GetGeneration() {
		return ctrl.Result{}, nil
	}
	if err := report(ctx, r, note); err != nil {
		return ctrl.Result{}, err
	}
	r.reported[request.NamespacedName] = note.GetGeneration()
	return ctrl.Result{}, nil
}

func (r notes) fill(child *core.ConfigMap, note *unstructured.Unstructured) error {
	text := textIn(note, "spec")
	if bug != "trusted-annotation" || child.Annotations[written] != text {
		child.Data = map[string]string{"text": text}
	}
	child.Labels = map[string]string{"note": note.GetName()}
	meta.SetMetaDataAnnotation(&child.ObjectMeta, written, text)
	if bug == "cleanup-on-event" {
		return nil
	}
	return ctrl.SetControllerReference(note, child, r.Scheme())
}

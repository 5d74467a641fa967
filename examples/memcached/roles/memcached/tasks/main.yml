- name: Run the servers
  kubernetes.core.k8s:
    template: deployment.yaml.j2

- name: Publish their addresses
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Service
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
      spec:
        clusterIP: None
        selector:
          example.com/memcached: "{{ ansible_operator_meta.name }}"
        ports:
          - { name: memcache, port: 11211 }

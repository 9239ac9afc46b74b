- name: Flash firmware, on each host as foldout allows it
  hosts: ceph
  gather_facts: false
  # With the default strategy, a host that has its grant would wait for all the
  # others to get theirs, and they are waiting for it.
  strategy: free
  vars:
    # Give each run a ticket of its own: a request that is over cannot be made again.
    request: "{{ ticket | mandatory }}-{{ inventory_hostname }}"

  tasks:
    # This comes before the block, so that a host is never returned unless it was granted.
    - name: Borrow the host
      delegate_to: localhost
      ansible.builtin.command:
        argv: [foldout, borrow, "{{ inventory_hostname }}", --id, "{{ request }}", --by, ansible, --expected, 20m, --wait, 2h]
      changed_when: true

    - name: Work on the host
      block:
        - name: Flash and reboot
          ansible.builtin.command:
            argv: ["{{ playbook_dir }}/host.sh", "{{ inventory_hostname }}", firmware]
          changed_when: true

        - name: Return the host
          delegate_to: localhost
          ansible.builtin.command:
            argv: [foldout, return, "{{ request }}", --by, ansible]
          changed_when: true

      rescue:
        - name: Return the host as failed
          delegate_to: localhost
          ansible.builtin.command:
            argv: [foldout, return, "{{ request }}", --by, ansible, --failed]
          changed_when: true

        - name: Fail the host
          ansible.builtin.fail:
            msg: "The firmware update failed. {{ inventory_hostname }} counts as down until it is reported ready."

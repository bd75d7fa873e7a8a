"""Image patches of active regions, and their analysis after Moon et al. (2016)."""
